"""The level, the power and the cost of the permutation tests."""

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
