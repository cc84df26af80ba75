"""How good the hits are, beside two classical descriptors."""

import numpy as np
from scipy.spatial.distance import cdist
from skimage import measure
from skimage.draw import polygon2mask

import shapelab as sl

from . import rivals
from .common import extra, nhanes


def _fourier(points):
    """The sizes of the Fourier coefficients of the pre-shape, traced anticlockwise."""
    z = rivals.preshapes(points)
    return np.abs(np.fft.fft(np.where(sl.outline.signed_area(z)[:, None] < 0, z[:, ::-1], z)))


def _hu(points):
    """Hu's seven moments of the filled outline, each brought to the first's degree by a root, and standardised."""
    rows = []
    for z in rivals.preshapes(points):
        z = 40 + 39 * z / np.abs(z).max()
        mask = polygon2mask((81, 81), np.column_stack([z.real, z.imag]))
        rows.append(measure.moments_hu(measure.moments_normalized(measure.moments_central(mask))))
    roots = np.abs(rows) ** (1 / np.array([1, 2, 2, 2, 4, 3, 4]))
    return roots / roots.std(axis=0)


def _tasks(folder):
    """The shapes, their labels, the queries' positions, the column to exclude by, and the number of hits."""
    vertebrae, silhouettes = nhanes(folder), sl.datasets.silhouettes()
    fractured = vertebrae.meta["grade"].to_numpy() > 0
    yield "NHANES, fractures", vertebrae, fractured, np.flatnonzero(fractured), "subject", 10
    yield (
        "NHANES, levels",
        vertebrae,
        vertebrae.meta["level"].to_numpy(),
        np.arange(0, 42066, 41),
        "subject",
        10,
    )
    for name, arrays in extra(folder, "species").items():
        leaves = sl.Shapes(arrays["points"], meta={"plant": arrays["plant"]})
        yield f"{name}, species", leaves, arrays["species"], np.arange(len(leaves)), "plant", 10
    yield (
        "silhouettes, bull's-eye",
        silhouettes,
        silhouettes.meta["label"].to_numpy(),
        np.arange(1300),
        None,
        40,
    )


def retrieval(folder):
    described = {}
    for name, shapes, labels, asked, unit, k in _tasks(folder):
        rankings = {"Ours": sl.ShapeIndex().fit(shapes).query(shapes[asked], k, exclude=unit).indices}
        for title, describe in {"Fourier magnitudes": _fourier, "Hu moments": _hu}.items():
            if (title, len(shapes)) not in described:
                described[title, len(shapes)] = describe(shapes.points)
            rows = described[title, len(shapes)]
            apart = cdist(rows[asked], rows)
            if unit:
                apart[shapes.meta[unit].to_numpy()[asked, None] == shapes.meta[unit].to_numpy()] = np.inf
            rankings[title] = apart.argsort(axis=1)[:, :k]
        tables = {
            t: sl.evaluation.retrieval_scores(labels[asked], labels[hits], labels)
            for t, hits in rankings.items()
        }
        columns = {title: table["score"] for title, table in tables.items()} | {
            "Chance": tables["Ours"]["chance"]
        }
        factor = 1 if unit else 2  # a class has 20 members, so at most half of 40 hits are right
        yield {"Task": name} | {
            title: f"{factor * p:.3f} / {average:.3f}" for title, (p, average) in columns.items()
        }
