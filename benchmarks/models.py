"""Shape densities: their speed, and how good they are."""

import warnings
from collections import Counter

import numpy as np
from sklearn.covariance import LedoitWolf
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

import shapelab as sl

from . import rivals
from .common import extra, ms, seconds, times

PAPERS = {basis: sl.ShapeModel(basis, None) for basis in ("pca", "wavelet", "best")}
MEASURES = ["generalization", "specificity"]


def _abide(folder, n_points):
    """Callosa with fine detail, traced from the masks in the data's `abide/mask`."""
    masks = folder and folder / "abide" / "mask"
    return {"ABIDE callosa": sl.read_outlines(masks, n_points).points} if masks and masks.exists() else {}


def _real(folder):
    mice, brains = sl.datasets.mouse_vertebrae().points, sl.datasets.cortical_outlines().points
    sets = {"cortical, 125": brains[:, ::4], "mice, 60": mice, "mice, 30": mice[:, ::2]}
    sets |= {"wings": sl.datasets.mosquito_wings().points}
    return _abide(folder, 64) | {name: arrays["points"] for name, arrays in extra(folder).items()} | sets


def _shuffles(points):
    return [np.random.default_rng(seed).permutation(points)[:150] for seed in range(100, 110)]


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
    for name, points in (sets | _abide(folder, 512)).items():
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


def _completions(points, n, copies, seed):
    """The errors of the model and of a spline, and the stated ones, where an eighth of each new shape is missing."""
    rng, m = np.random.default_rng(seed), points.shape[1]
    train, truth = np.repeat(points[:n], copies, axis=0), points[50:]
    if copies > 1:  # each digitising is off by a fifth of the sample's own spread
        train, truth = (x + rng.normal(0, points.std(axis=0).mean() / 5, x.shape) for x in (train, truth))
    gap = (np.arange(m) - rng.integers(m, size=(len(truth), 1))) % m < round(m / 8)
    holed, model = (
        np.where(gap[..., None], np.nan, truth),
        sl.ShapeModel().fit(train, unit=np.repeat(range(n), copies)),
    )
    filled, std = model.complete(holed, return_std=True)
    spline = [rivals.spline_of_mean(model.mean_, shape) for shape in holed]
    return [*np.linalg.norm([filled, spline] - truth, axis=-1)[:, gap], std[gap]]


def completion(folder):
    for name, points in _real(folder).items():
        row, splits = {"Data, points": name}, list(enumerate(_shuffles(sl.align(points))))
        for title, copies in {"digitised once": (1,), "two to five times": (2, 3, 4, 5)}.items():
            runs = [
                np.hstack([_completions(p, n, copies[seed % len(copies)], seed) for seed, p in splits])
                for n in (10, 25, 50)
            ]
            if copies == (1,):
                row["Error over the spline's"] = " / ".join(f"{a.mean() / b.mean():.2f}" for a, b, _ in runs)
            ratios = [np.sqrt(np.mean((ours / stated) ** 2)) for ours, _, stated in runs]
            row[f"Actual over stated, {title}"] = " / ".join(f"{ratio:.2f}" for ratio in ratios)
        yield row


def _tasks(folder):
    mice, wings, brains = (
        sl.datasets.mouse_vertebrae(),
        sl.datasets.mosquito_wings(),
        sl.datasets.cortical_outlines(),
    )
    yield "mice, by group", mice, mice.meta["group"], None
    yield "mice, shuffled", mice, np.random.default_rng(100).permutation(mice.meta["group"]), None
    yield "cortical, by group", brains[:, ::4], brains.meta["group"], None
    yield "cortical, by sex", brains[:, ::4], brains.meta["sex"], None
    yield "wings, by genus", wings, wings.meta["genus"], None
    for label, group in ("species", "plant"), ("level", "subject"):
        for name, arrays in extra(folder, label).items():
            yield f"{name}, by {label}; split by {group}", arrays["points"], arrays[label], arrays[group]
    silhouettes = sl.datasets.silhouettes()
    labels = silhouettes.meta["label"].to_numpy()
    nearest = labels[sl.ShapeIndex().fit(silhouettes).query(silhouettes, 20).indices]
    pairs = Counter(
        tuple(sorted(pair)) for pair in zip(np.repeat(labels, 20), nearest.ravel()) if pair[0] != pair[1]
    )
    for (one, other), _ in pairs.most_common(4):  # the classes that a search confuses most
        both = np.isin(labels, [one, other])
        yield f"silhouettes, {one} or {other}", silhouettes[both], labels[both], None


def classification(folder):
    lda = make_pipeline(sl.ShapeEmbedding(), LinearDiscriminantAnalysis("lsqr", "auto"))
    for name, x, y, groups in _tasks(folder):
        y, ours, theirs = np.unique(y, return_inverse=True)[1], [], []
        for seed in range(100, 103):
            folds = (StratifiedKFold if groups is None else GroupKFold)(5, shuffle=True, random_state=seed)
            with warnings.catch_warnings(action="ignore"):  # about classes of one
                ours += [
                    cross_val_predict(
                        sl.ShapeClassifier(), x, y, groups=groups, cv=folds, method="predict_proba"
                    )
                ]
                theirs += [cross_val_predict(lda, x, y, groups=groups, cv=folds) == y]
        p, accuracy = np.array(ours), np.mean(theirs)
        of_truth = p[:, range(len(y)), y]
        seen = of_truth > 0  # a class that training lacked has no probability
        frequencies = np.broadcast_to((np.bincount(y) / len(y))[y], seen.shape)
        yield {
            "Task": name,
            "Accuracy": f"{np.mean(p.argmax(axis=2) == y):.3f}",
            "Confidence": f"{p.max(axis=2).mean():.3f}",
            "Shrinkage LDA": f"{accuracy:.3f} ± {np.sqrt(accuracy * (1 - accuracy) / len(y)):.3f}",
            "Log loss": f"{-np.log(of_truth[seen]).mean():.2f}",
            "Of the frequencies": f"{-np.log(frequencies[seen]).mean():.2f}",
        }
