"""Figures. Each function draws on `ax`, or on a new figure, and returns the axes. No global style is changed."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from . import options, packets
from .embedding import Morphospace
from .imputation import fitted_onto, incomplete_mean
from .index import Hits
from .kendall import align, mean_shape, preshape, superimpose
from .scene import COLORS, Panel, as_z, box_around, image_crop, portrait
from .shapes import Points, Shapes, as_points, as_sample, as_single

MOST_SHAPES = 200  # in one gallery


def _axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    return ax or plt.subplots(figsize=size, layout="constrained")[1]


def _shapes(points: Points, closed: bool | None = None, y_down: bool | None = None) -> Shapes:
    """Bare arrays are taken for closed outlines with y up."""
    shapes = points if isinstance(points, Shapes) else Shapes(points, closed=True)
    changes = {
        name: value for name, value in {"closed": closed, "y_down": y_down}.items() if value is not None
    }
    return shapes.replace(**changes) if changes else shapes


def _draw(ax: Axes, z: np.ndarray, closed: bool, role: str, **style: Any) -> None:
    """Shapes (n, m), as one artist."""
    style = {"color": COLORS.get(role, role)} | style
    if closed:
        ax.add_collection(LineCollection(list(as_points(np.hstack([z, z[:, :1]]))), **style))
    else:
        ax.scatter(z.real, z.imag, s=7 * style.pop("lw", 1.5), linewidths=0, **style)


def _bare(ax: Axes, y_down: bool) -> Axes:
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.yaxis.set_inverted(y_down)
    ax.set_axis_off()
    return ax


def outline(
    shape: Points,
    role: str = "match",
    *,
    closed: bool | None = None,
    y_down: bool | None = None,
    image: Any = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Shapes as they lie, in the colour of `role` (see `COLORS`), perhaps on an `image`."""
    shapes, ax = _shapes(shape, closed, y_down), _axes(ax, (4, 3.5))
    if image is not None:
        ax.imshow(image, cmap="gray")
    _draw(ax, as_z(shapes), shapes.closed, role, **style)
    return _bare(ax, shapes.y_down or bool(ax.yaxis_inverted()))


def _cell(ax: Axes, picture: Panel, centre: complex, role: str, closed: bool) -> None:
    """A portrait in the unit square about `centre`, on axes whose y points down."""
    low, high = picture.box

    def place(z: np.ndarray) -> np.ndarray:
        unit = 0.92 * (z - (low + high) / 2) / (high - low).real
        return centre + (unit if picture.y_down else unit.conj())

    if picture.image is not None:
        pixels, *corners = image_crop(picture.image, picture.box)
        a, b = place(np.array(corners))
        ax.imshow(pixels, cmap="gray", extent=(a.real, b.real, b.imag, a.imag))
    _draw(ax, place(picture.marks[0].z)[None], closed, role, lw=1.3)


def gallery(
    shapes: Points,
    labels: Any = None,
    columns: int = 8,
    *,
    roles: Any = "match",
    closed: bool | None = None,
    y_down: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Up to 200 shapes side by side, each on its image if it has one.

    `labels` are a list, or the name of a column of `meta`; by default the ids. `roles` is one, or one for each.
    """
    sample = _shapes(shapes, closed, y_down)
    n = len(as_sample(sample, missing=True))

    if n > MOST_SHAPES:
        raise ValueError(
            f"a gallery shows at most {MOST_SHAPES} shapes, and there are {n}; pass shapes[:{MOST_SHAPES}]"
        )
    labels = (
        _column(sample, labels)
        if labels is not None
        else sample.ids
        if isinstance(shapes, Shapes)
        else [""] * n
    )
    columns = min(options.count("columns", columns), n)
    pitch = 1.02 + 0.15 * max(len(str(label).splitlines()) for label in labels)
    rows = -(-n // columns)
    ax = _axes(ax, (1.1 * columns + 0.2, 1.1 * pitch * rows + 0.4))
    for i, role in enumerate(np.broadcast_to(roles, n)):
        centre = complex(i % columns, pitch * (i // columns))
        image = None if sample.images is None else sample.images[i]
        picture = portrait(sample[i], sample.ids[i], image, sample.closed, sample.y_down, margin=0.04)
        _cell(ax, picture, centre, str(role), sample.closed)
        ax.text(
            centre.real, centre.imag + 0.49, str(labels[i]), ha="center", va="top", size=8, parse_math=False
        )
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(-0.5, pitch * rows - 0.5))
    return _bare(ax, True)


def _column(shapes: Shapes, values: Any) -> Any:
    if isinstance(values, str):
        return shapes.meta[options.choice("the column of meta", values, list(shapes.meta))].tolist()
    if len(values) != len(shapes):
        raise ValueError(f"there are {len(values)} labels for {len(shapes)} shapes")
    return list(values)


def matches(
    query: Points,
    shapes: Points,
    hits: Hits,
    label: str | None = None,
    *,
    weights: Any = None,
    columns: int = 11,
    ax: Axes | None = None,
) -> Axes:
    """One query and then its hits among the fitted `shapes`, turned to lie like it, with their distances."""
    if hits.indices.size != hits.indices.shape[-1]:
        raise ValueError("these hits belong to several queries; pass those of one")
    sample, one = _shapes(shapes), as_points(as_single(query, "query"))
    found = sample[hits.indices.ravel()]
    names = found.ids if label is None else [f"{label} {value}" for value in _column(found, label)]
    labels = ["query", *(f"{name}\n{d:.3f}" for name, d in zip(names, hits.distances.ravel()))]
    if found.images is None:
        points, images = superimpose(hits.matched(sample).reshape(found.shape), one, weights), None
    else:
        points, images = found.points, [(getattr(query, "images", None) or [None])[0], *found.images]
    both = Shapes([one, *points], closed=sample.closed, y_down=sample.y_down, images=images)
    return gallery(both, labels, columns, roles=["query"] + ["match"] * len(found), ax=ax)


def overlay(
    shapes: Points, *, closed: bool | None = None, y_down: bool | None = None, ax: Axes | None = None
) -> Axes:
    """The shapes aligned on one another (the first 500 of them), under their mean. Landmarks are tied to it."""
    sample, ax = _shapes(shapes, closed, y_down), _axes(ax, (4, 3.5))
    z = as_sample(sample, missing=True)
    if np.isnan(z).any():
        z = z[(~np.isnan(z)).sum(axis=1) >= 3]
        z = fitted_onto(z, mean := incomplete_mean(z)[0])[0]
    else:
        z = as_z(align(sample))
        mean = as_z(mean_shape(z))
    _draw(ax, z[:500], sample.closed, "match", lw=0.6, alpha=0.4)
    if not sample.closed:
        ties = as_points(np.stack(np.broadcast_arrays(z[:500], mean), axis=-1)).reshape(-1, 2, 2)
        ax.add_collection(LineCollection(list(ties), color=COLORS["match"], lw=0.5, alpha=0.5))
    _draw(ax, mean[None], sample.closed, "mean", lw=2)
    return _bare(ax, sample.y_down)


def morphospace(shapes: Points, color: Any = None, *, grid: int = 5, ax: Axes | None = None) -> Axes:
    """The first two principal components of the embedding, over a grid of the shapes that lie there.

    `color` is a value for each specimen, or the name of a column of `meta`.
    """
    sample, ax = _shapes(shapes), _axes(ax, (6.5, 4.8))
    whole = ~np.isnan(sample.points).any(axis=(1, 2))
    space = Morphospace(sample[whole] if whole.any() else sample)
    if not whole.all():
        ax.annotate(f"{(~whole).sum()} incomplete, left out", (0.01, 0.01), xycoords="axes fraction", size=8)
    low, high = box_around(as_z(space.scores), 0.02, square=False)
    step = max((high - low).real, (high - low).imag) / options.count("grid", grid)
    xs, ys = (
        np.arange(-(n := np.ceil(size / step - 1e-9) - 1) / 2, n / 2 + 0.1)
        for size in ((high - low).real, (high - low).imag)
    )
    sites = (low + high) / 2 + step * (xs + 1j * ys[:, None]).ravel()
    glyphs = as_z(space.shape_at(as_points(sites)))
    glyphs = 0.42 * step * (glyphs.conj() if sample.y_down else glyphs) / np.abs(glyphs).max()
    _draw(
        ax, sites[:, None] + glyphs, True, "#c4c4c4", lw=0.8
    )  # joined, or landmarks would pass for specimens
    x, y = space.scores.T
    values = pd.Series([""] * len(sample) if color is None else _column(sample, color))[whole]
    if values.nunique() > 7 and pd.api.types.is_numeric_dtype(values):
        plt.colorbar(
            ax.scatter(x, y, c=values, s=16, zorder=3),
            ax=ax,
            label=color if isinstance(color, str) else None,
        )
    else:
        values = values.fillna("unknown").map(str)
        values = values.where(
            values.isin(values.value_counts().index[: 7 if values.nunique() == 7 else 6]), "others"
        )
        names = sorted(set(values), key=lambda name: (name == "others", name))
        roles = ["match", "query", "truth", "accent", "extra", "mean", "other"]
        dots = [
            ax.scatter(x[values == name], y[values == name], s=16, c=COLORS[role], marker=marker, zorder=3)
            for name, role, marker in zip(names, roles, "o^sDvP.")
        ]
        for text in (
            ax.legend(dots, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False).texts
            if color is not None
            else ()
        ):
            text.set_parse_math(False)
    ax.set(xlabel=f"PC 1 ({space.shares[0]:.0%})", ylabel=f"PC 2 ({space.shares[1]:.0%})", aspect="equal")
    return ax


def deformation_grid(
    source: Points,
    target: Points,
    magnify: float = 1.0,
    *,
    closed: bool | None = None,
    y_down: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A square grid on `source`, bent by the thin-plate spline that carries it to `target`, once superimposed."""
    from scipy.interpolate import RBFInterpolator

    look, ax = _shapes(source, closed, y_down), _axes(ax, (4, 3.5))
    start = as_single(source, "source", missing=True)
    end = as_single(target, "target", m=len(start), missing=True)
    both = ~np.isnan(start + end)
    start, end = preshape(start[both]), target if both.all() else end[both]
    end = start + options.amount("magnify", magnify) * (as_z(align(end, to=start)).reshape(-1) - start)
    low, high = box_around(start, 0.1, square=False)
    step = max((high - low).real, (high - low).imag) / 64
    xs, ys = (
        step * np.arange(4 * np.ceil(size / step / 4) + 1) for size in ((high - low).real, (high - low).imag)
    )
    mesh = low + xs + 1j * ys[:, None]
    bent = RBFInterpolator(as_points(start), as_points(end), smoothing=1e-9)(as_points(mesh.ravel())).reshape(
        *mesh.shape, 2
    )
    ax.add_collection(LineCollection([*bent[::4], *bent.swapaxes(0, 1)[::4]], color=COLORS["other"], lw=0.6))
    _draw(ax, end[None], look.closed, "match", lw=2)
    return _bare(ax, look.y_down)


def packet_tree(search: packets.Search, *, ax: Axes | None = None) -> Axes:
    """The tree of a best basis. A branch is as long as the cost that its split saves; rings are wavelet nodes."""
    ax, levels = _axes(ax, (6.5, 3.8)), max(level for level, _ in search.costs)

    def grow(node: packets.Node, depth: float) -> float:
        x = float(search.nodes.index(node)) if node in search.nodes else 0.0
        if node in search.nodes:
            ax.plot(x, depth, "o", color=COLORS["match"])
            ax.annotate(
                f"{node[0]},{node[1]}", (x, depth), (0, -16), textcoords="offset points", ha="center", size=8
            )
        else:
            below = depth + max(
                search.costs[node] - sum(search.costs[child] for child in packets.children(node)), 0
            )
            left, right = (grow(child, below) for child in packets.children(node))
            x = (left + right) / 2
            ax.plot([left, left, right, right], [below, depth, depth, below], color=COLORS["match"], lw=1.2)
        if node in packets.wavelet_basis(levels):
            ax.plot(x, depth, "o", ms=12, mfc="none", color=COLORS["accent"])
        return x

    grow(packets.ROOT, 0.0)
    ax.margins(y=0.14)
    ax.yaxis.set_inverted(True)
    ax.set(xticks=[], xlabel="nodes (level, index)", ylabel="cost saved on the way from the root")
    return ax


def panel(picture: Panel, ax: Axes) -> Axes:
    """A widget's picture."""
    (low, high), width = picture.box, 72 * ax.bbox.width / ax.figure.dpi
    if picture.image is not None:
        pixels, a, b = image_crop(picture.image, picture.box)
        ax.imshow(pixels, cmap="gray", extent=(a.real, b.real, b.imag, a.imag))
    for mark in picture.marks:
        color, z = COLORS[mark.role], np.append(mark.z, mark.z[:1]) if mark.kind == "loop" else mark.z
        if mark.kind == "text":
            ax.text(
                z[0].real,
                z[0].imag,
                mark.text,
                color=color,
                size=mark.size * width / 100,
                ha="center",
                va="center",
                parse_math=False,
            )
        elif mark.kind == "dots":
            ax.plot(z.real, z.imag, "o", color=color, ms=0.7 * mark.size, mew=0)
        else:
            ax.plot(z.real, z.imag, color=color, lw=0.7 * mark.size)
            ax.fill(z.real, z.imag, color=color, alpha=mark.fill, lw=0)
    ax.set(xlim=(low.real, high.real), ylim=(low.imag, high.imag))
    return _bare(ax, picture.y_down)
