"""The order of coordinate columns whose names do not tell x from y."""

import numpy as np

from ..records import three_d

ROWS = 500  # enough to tell
CENTRED = 1e-3  # of the greatest coordinate: what rounding leaves of a centred specimen's mean
LEAST_3D = 21  # columns; fewer points than 7 fit one another in three dimensions by chance
# A reading is chosen if it leaves under this share of the misfit of every other. The usual one needs less of a lead.
CLEARLY = {"xy": 0.9, "xxyy": 0.4, "xyz": 0.4}


def _misfit(points: np.ndarray) -> float:
    """The squares left by fitting the specimens (n, m, d) to one another, in the table's units."""
    centred = points - points.mean(axis=1, keepdims=True)
    fits = np.linalg.svd(centred.mT @ centred[0], compute_uv=False).sum(axis=1)
    return float((centred**2).sum() - fits @ fits / max((centred[0] ** 2).sum(), 1e-300))


def guess_layout(values: np.ndarray, alternating: bool) -> str:
    """Whether unnamed coordinates run "xy" (x₁, y₁, x₂, …) or "xxyy". `alternating` rules the second out.

    Read rightly, specimens differ mostly in pose, or are already centred.
    """
    rows = values[np.isfinite(values).all(axis=1)][:ROWS]
    rows = rows / max(np.abs(rows).max(initial=0), 1e-300)
    n, p = rows.shape
    readings = {"xy": rows.reshape(n, p // 2, 2)} | (
        {} if alternating else {"xxyy": rows.reshape(n, 2, p // 2).mT}
    )
    readings |= {"xyz": rows.reshape(n, p // 3, 3)} if p % 3 == 0 and p >= LEAST_3D else {}
    winners = [name for name, points in readings.items() if n and np.abs(points.mean(axis=1)).max() < CENTRED]
    if len(winners) != 1 and n > 1:
        misfit = {name: _misfit(points) + 1e-12 for name, points in readings.items()}
        others = {
            name: min([v for key, v in misfit.items() if key != name], default=np.inf) for name in misfit
        }
        winners = [name for name in misfit if misfit[name] < CLEARLY[name] * others[name]]
    if winners == ["xyz"]:
        raise three_d("the columns fit together as x, y and z (if they are 2-D after all, pass layout='xy')")
    if len(winners) != 1 and not alternating:
        raise ValueError(
            "nothing says whether the columns run x1, y1, x2, … or x1, x2, …, y1, …; pass layout='xy' or layout='xxyy'"
        )
    return winners[0] if len(winners) == 1 else "xy"
