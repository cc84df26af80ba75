"""Shape densities: their speed, and how good they are."""

import warnings

import numpy as np
from sklearn.covariance import LedoitWolf
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GroupKFold, RepeatedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

import shapelab as sl

from . import rivals
from .common import extra, ms, seconds, times

PAPERS = {basis: sl.ShapeModel(basis, None) for basis in ("pca", "wavelet", "best")}
MEASURES = ["generalization", "specificity"]


def _real(folder):
    mice, brains = sl.datasets.mouse_vertebrae().points, sl.datasets.cortical_outlines().points
    sets = {name: arrays["points"] for name, arrays in extra(folder).items() if "outlines" in name}
    return sets | {
        "cortical, 125": brains[:, ::4],
        "cortical, 250": brains[:, ::2],
        "mice, 60": mice,
        "mice, 30": mice[:, ::2],
    }


def _shuffles(points):
    return [np.random.default_rng(seed).permutation(points) for seed in range(100, 110)]


def experiment(folder):
    points, sizes = sl.datasets.simulate_callosa().points, (10, 25, 50, 100)

    def loop():
        for basis in PAPERS:
            for n in sizes:
                for i in range(n):
                    rivals.PlainModel(np.delete(points[:n], i, axis=0), basis).error(points[i])
                rivals.PlainModel(points[:n], basis).specificity(points, np.random.default_rng(0))

    jobs = {
        "The paper's experiment": (
            "a loop over pywt and PCA",
            lambda: sl.evaluation.learning_curves(PAPERS, points, sizes, MEASURES, progress=False),
            loop,
        ),
        "Default fit, 50 shapes": (
            "`LedoitWolf().fit`",
            lambda: sl.ShapeModel().fit(points[:50]),
            lambda: LedoitWolf().fit(points[:50].reshape(50, -1)),
        ),
    }
    for name, (peer, *pair) in jobs.items():
        ours, theirs = map(seconds, pair)
        yield {
            "Job, at 512 points": name,
            "ms": ms(ours),
            "Peer": peer,
            "Peer, ms": ms(theirs),
            "Speed-up": times(theirs / ours),
        }


def claims(folder):
    sets = {
        "simulated callosa": sl.datasets.simulate_callosa(),
        "cortical": sl.datasets.cortical_outlines(),
        "mice": sl.datasets.mouse_vertebrae(),
    }
    sets |= {name: arrays["points"] for name, arrays in extra(folder).items() if name == "callosa"}
    for name, points in sets.items():
        anchors = range(0, 60, 10) if name == "mice" else None
        points = points if points.shape[1] == 512 else sl.resample(points, 512, anchors)
        table = sl.evaluation.learning_curves(
            PAPERS, points, (10, 25, 50), MEASURES, repeats=3, progress=False
        )
        for size, means in table.groupby(["size", "model"], sort=False).mean().groupby("size"):
            three = {f"{m.capitalize()}, %": " / ".join(f"{v:.2f}" for v in means[m]) for m in MEASURES}
            cost = f"{means['specificity'].iloc[2] / means['specificity'].iloc[0] - 1:+z.0%}"
            yield (
                {"Data": name, "Shapes": size, "Nodes": f"{means['nodes'].iloc[2]:.0f}"}
                | three
                | {"Specificity, best over PCA": cost}
            )


def densities(folder):
    scorers = {
        "Ours": lambda train, test: sl.ShapeModel().fit(train).score(test),
        "Ridge PCA": lambda train, test: rivals.shrunk_log_density(train, test, smooth=False),
        "Smooth kernel": lambda train, test: rivals.shrunk_log_density(train, test, smooth=True),
    }
    for name, points in _real(folder).items():
        means = {
            k: [np.mean([score(p[:n], p[50:]) for p in _shuffles(points)]) for n in (10, 25, 50)]
            for k, score in scorers.items()
        }
        yield {"Data, points": name} | {
            k: " / ".join(f"{v:.1f}" for v in values) for k, values in means.items()
        }


def completion(folder):
    for name, points in (
        _real(folder) | {k: v["points"] for k, v in extra(folder).items() if k == "callosa"}
    ).items():
        m, errors = points.shape[1], []
        for seed, p in enumerate(_shuffles(points)):
            model, truth = sl.ShapeModel().fit(p[:20]), p[20:68]
            gap = (np.arange(m) - np.random.default_rng(seed).integers(m, size=(48, 1))) % m < round(m / 8)
            holed = np.where(gap[..., None], np.nan, truth)
            fills = [model.complete(holed), [rivals.spline_of_mean(model.mean_, shape) for shape in holed]]
            errors.append((np.linalg.norm(fills - truth, axis=-1) / sl.centroid_size(truth)[:, None])[:, gap])
        errors = np.hstack(errors)
        yield {
            "Data, points": name,
            "Mean error": f"{np.divide(*errors.mean(axis=1)):.2f}",
            "Mean squared error": f"{np.divide(*(errors**2).mean(axis=1)):.2f}",
        }


def classification(folder):
    mice, wings, folds = (
        sl.datasets.mouse_vertebrae(),
        sl.datasets.mosquito_wings(),
        RepeatedKFold(random_state=100),
    )
    tasks = {
        "mice, by group": (mice, mice.meta["group"], folds, None),
        "wings, by genus": (wings, wings.meta["genus"], folds, None),
    }
    for label, group in ("species", "plant"), ("level", "subject"):
        for name, arrays in extra(folder, label).items():
            tasks[f"{name}, by {label}; split by {group}"] = (
                arrays["points"],
                arrays[label],
                GroupKFold(10),
                arrays[group],
            )
    lda = make_pipeline(sl.ShapeEmbedding(), LinearDiscriminantAnalysis("lsqr", "auto"))
    rules = {
        "Entropy basis": sl.ShapeClassifier(),
        "Discriminant basis": sl.ShapeClassifier(cost="discriminant"),
        "Shrinkage LDA": lda,
    }
    for name, (x, y, cv, groups) in tasks.items():
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # LDA dislikes classes of one
            scores = {
                k: cross_val_score(rule, x, y, cv=cv, groups=groups).mean() for k, rule in rules.items()
            }
        error = np.sqrt(scores["Shrinkage LDA"] * (1 - scores["Shrinkage LDA"]) / len(y))
        yield (
            {"Task": name}
            | {k: f"{v:.3f}" for k, v in scores.items()}
            | {"Binomial standard error": f"{error:.3f}"}
        )
