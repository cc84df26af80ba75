"""The level, the power and the cost of the tests."""

from functools import partial

import numpy as np

import shapelab as sl
from shapelab.outline.geometry import steps_from

from .common import extra, ms, seconds

TRIALS = 1000
BASES = ["points", "wavelet", "best"]


def false_positives(folder):
    sets = {
        "mice": sl.datasets.mouse_vertebrae(),
        "cortical": sl.resample(sl.datasets.cortical_outlines(), 64),
    }
    sets |= {
        name: sl.Shapes(a["points"][:120], closed=True)
        for name, a in extra(folder).items()
        if "callosa" in name
    }
    for name, shapes in sets.items():
        rng, n, rejected = np.random.default_rng(0), len(shapes), []
        for _ in range(TRIALS):
            labelled = shapes.replace(meta={"a": rng.permutation(n) < n / 3, "b": rng.permutation(n) < n / 2})
            whole = sl.anova(labelled, "log_size + a * b", 99, rng)["p"][["a", "a:b"]]
            local = [sl.local_differences(labelled, "a", 99, rng, basis=basis)["p"].min() for basis in BASES]
            rejected.append(np.array([*whole, *local]) <= 0.05)
        columns = ["`anova`, a term", "an interaction", "Any point", "Any wavelet", "Any of the best basis"]
        yield {"Sample": name} | {
            column: f"{rate:.1%}" for column, rate in zip(columns, np.mean(rejected, axis=0))
        }


def _designs(folder):
    """For each design, a function from random numbers to shapes whose groups `g` have equal means, and their `unit`."""
    sets = {"mice": sl.datasets.mouse_vertebrae().points, "wings": sl.datasets.mosquito_wings().points}
    sets |= {name: arrays["points"] for name, arrays in extra(folder).items() if name == "callosa"}
    for name, points in sets.items():
        aligned = sl.align(points)
        for sizes, spread in [((10, 50), 2), ((10, 50), 0.5), ((200, 200), 2), ((30, 30), 1)]:
            title = f"{name}, {sizes[0]} against {sizes[1]}, the first × {spread}"
            yield title, partial(_unequal, aligned, sizes, spread)
        yield f"{name}, 30 digitised twice", partial(_twice, aligned)
    for name, arrays in extra(folder, "subject").items():
        if "points" in arrays:
            yield f"{name}, several of each person", partial(_by_subject, arrays["points"], arrays["subject"])


def _unequal(aligned, sizes, spread, rng):
    """Real shapes' deviations from their mean, drawn with replacement; those of the first group are scaled."""
    g, mean = np.repeat([False, True], sizes), aligned.mean(axis=0)
    deviations = (aligned - mean)[rng.integers(len(aligned), size=len(g))]
    return sl.Shapes(mean + np.where(g, 1, spread)[:, None, None] * deviations, meta={"g": g}), range(len(g))


def _twice(aligned, rng):
    """The second digitising is simulated."""
    unit = np.repeat(rng.choice(len(aligned), 30, replace=False), 2)
    points = aligned[unit] + rng.normal(0, aligned.std(axis=0).mean() / 5, aligned[unit].shape)
    return sl.Shapes(points, meta={"g": np.arange(60) < 30}), unit


def _by_subject(points, subjects, rng):
    unit = np.unique(subjects, return_inverse=True)[1]
    return sl.Shapes(points, meta={"g": rng.permutation(unit.max() + 1)[unit] % 2 == 1}), unit


def _rejections(draw, trials):
    rng, rejected = np.random.default_rng(0), []
    for _ in range(trials):
        shapes, unit = draw(rng)
        whole = sl.anova(shapes, "g", 99, rng, unit=unit).loc["g", "p"]
        rejected.append(
            [whole <= 0.05, sl.local_differences(shapes, "g", 99, rng, unit=unit)["p"].min() <= 0.05]
        )
    return np.mean(rejected, axis=0)


def hard_designs(folder):
    for name, draw in _designs(folder):
        whole, local = _rejections(draw, TRIALS)
        yield {"Design": name, "`anova`": f"{whole:.1%}", "`local_differences`": f"{local:.1%}"}


def _shuffled_p(shapes, rng):
    """The p-values of shuffling the labels: for the sum of squares, and for the greatest T²."""
    Y, g = sl.align(shapes).points, shapes.meta["g"].to_numpy()

    def statistics(g):
        groups = [Y[g], Y[~g]]
        d = groups[0].mean(axis=0) - groups[1].mean(axis=0)
        centred = [group - group.mean(axis=0) for group in groups]
        S = sum(np.einsum("nji,njk->jik", c, c) / (len(c) * (len(c) - 1)) for c in centred)
        return np.sum(d**2), np.vecdot(d, np.linalg.solve(S, d[..., None])[..., 0]).max()

    return (
        1 + np.sum(np.array([statistics(rng.permutation(g)) for _ in range(99)]) >= statistics(g), 0)
    ) / 100


def power(folder):
    aligned = sl.align(sl.datasets.mouse_vertebrae().points)
    step = aligned[53:].mean(axis=0) - aligned[30:53].mean(axis=0)
    for sizes, share in [((30, 30), 0.35), ((10, 50), 0.5), ((8, 8), 0.8)]:
        rng, found = np.random.default_rng(0), []
        for _ in range(TRIALS // 2):
            g = np.repeat([False, True], sizes)
            shapes = sl.Shapes(
                rng.permutation(aligned)[: len(g)] + share * step * g[:, None, None], meta={"g": g}
            )
            ours = (
                sl.anova(shapes, "g", 99, rng).loc["g", "p"],
                sl.local_differences(shapes, "g", 99, rng)["p"].min(),
            )
            found.append(np.array([*ours, *_shuffled_p(shapes, rng)]) <= 0.05)
        whole, local, shuffled_whole, shuffled_local = (f"{rate:.0%}" for rate in np.mean(found, axis=0))
        yield {
            "Mice": f"{sizes[0]} against {sizes[1]}",
            "`anova`": whole,
            "Shuffling its sum of squares": shuffled_whole,
            "`local_differences`": local,
            "Shuffling its T²": shuffled_local,
        }


def planted_bump(folder):
    for arrays in (arrays for name, arrays in extra(folder).items() if "callosa" in name):
        callosa, second = arrays["points"] @ [1, 1j], np.arange(120) >= 60
        m = callosa.shape[1]
        for basis in BASES:
            rng, found, elsewhere = np.random.default_rng(0), [], []
            for trial in range(4 * m):
                z, bump = rng.permutation(callosa)[:120], (trial + np.arange(3 + trial // m % 2)) % m
                normals = 1j * np.sign(np.roll(z, -1, axis=1) - np.roll(z, 1, axis=1))
                z[np.ix_(second, bump)] += 2.5 * normals[np.ix_(second, bump)]
                table = sl.local_differences(z, second, 199, rng, basis=basis)
                places, significant = (
                    table.get("place", table.index).to_numpy(),
                    table["p"].to_numpy() <= 0.05,
                )
                apart = steps_from(places, m)[:, bump].min(axis=1)
                at_it = apart <= np.asarray(table.get("reach", 0))
                found.append((at_it & significant)[table["statistic"].argmax()])
                elsewhere.append(np.sum(significant & ~at_it))
            yield {
                "Basis": basis,
                "The strongest row is significant, and at the bump": f"{sum(found)} of {len(found)}",
                "Significant rows elsewhere, of 50, on average": f"{np.mean(elsewhere):.1f}",
            }


def testing_cost(folder):
    rng = np.random.default_rng(0)
    for n, m in [(100, 64), (1000, 64), (1000, 512), (10_000, 64)]:
        meta = {"sex": rng.choice(["f", "m"], n), "site": rng.choice(list("abcd"), n), "age": rng.random(n)}
        shapes = sl.datasets.simulate_callosa(n, m).replace(meta=meta)
        yield {
            "Shapes": f"{n:,} × {m}",
            "`anova`, ms": ms(seconds(lambda x=shapes: sl.anova(x, "age + sex + site"))),
            "`local_differences`, ms": ms(seconds(lambda x=shapes: sl.local_differences(x, "sex"))),
        }
