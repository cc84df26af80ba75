"""Retrieval by whole or partial shape."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from traitlets import Bool, Int, Unicode

from .._utils.checks import listed
from .._utils.points import Points, as_points, as_z
from ..index import Hits, ShapeIndex
from ..kendall import superimpose
from ..outline.geometry import steps_from
from ..plot.scene import LONGEST_ID, Panel, box_around, portrait
from ..shapes import Shapes
from .base import Explorer, View, button, complete_ones, menu, slider, switch, text_box

UNPAINTED = 0.1  # the weight of the other points, once some are painted
NEIGHBOURS = 8  # at first: as many as a still shows
MOST_NEIGHBOURS = 24  # on the slider: each is drawn again at each move of the pointer
BRUSH = 0.07  # its radius, in widths of the panel: one stroke covers a feature
# The share of an outline's points that follow the one that is held, so that it bends and does not spike.
DRAG_SPREAD = 1 / 50
MOST_HANDLES = 130  # dots on the query; more would merge into a line
LONGEST_LABEL = 30  # characters, to leave room for the distance
NOTHING = "(none)"


def _as_text(shapes: Shapes) -> pd.DataFrame:
    """The ids and `meta` as a person might type them."""
    table = shapes.meta.rename(columns=str).assign(id=shapes.ids).convert_dtypes().astype(str)
    return table.apply(lambda column: column.str.strip().str.casefold())


def _matching(table: pd.DataFrame, text: str) -> np.ndarray:
    """The rows that some text means: "grade=2,3"; or a value of any column; or else a part of an id."""
    name, _, value = (part.strip().casefold() for part in text.rpartition("="))
    columns = [column for column in table if name in ("", column.casefold())]
    rows = table[columns].isin([value, *map(str.strip, value.split(","))]).any(axis=1)
    if not rows.any() and not (rows := table["id"].str.contains(text.strip().casefold(), regex=False)).any():
        raise ValueError(
            f"no specimen has “{text}”. Type an id, a value, or column=value, of {listed(table)}"
        )
    return rows.to_numpy(bool)


def hit_tiles(
    shapes: Shapes, hits: Hits, query: np.ndarray, label: str, weights: Any = None, named: bool = True
) -> list[Panel]:
    """Each hit on its image, or else laid over the query, with its id, label and distance."""
    laid = as_z(superimpose(np.asarray(hits.matched(shapes)), query, weights))
    column = next((shapes.meta[name] for name in shapes.meta if str(name) == label), None)
    tiles = []
    for i, z, distance, reflected in zip(hits.indices, laid, hits.distances, hits.reflected):
        if shapes.images is None:
            tile = Panel(box_around(np.append(z, query), 0.05), y_down=shapes.y_down)
            tile.shape(query, "query", shapes, 0.7).shape(z, "match", shapes)
        else:
            tile = portrait(shapes[i], shapes.ids[i], shapes.images[i], shapes)
        value = "" if column is None else f"{str(column.iloc[i])[:LONGEST_LABEL]} · "
        mirrored = " mirrored" if reflected else ""
        tile.name = str(i) if named else ""
        tile.title = f"{shapes.ids[i][:LONGEST_ID]}\n{value}{distance:.3f}{mirrored}"
        tiles.append(tile)
    return tiles


class QueryExplorer(Explorer):
    """Pick a specimen, drag its points or paint the part that matters, and see its nearest shapes.

    `find` goes to the next specimen that has an id or a value, such as "grade=3". `only` limits the hits in the same
    words, and `leave_out` names a column in which no hit may share the query's value.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2)
        Incomplete specimens are left out.
    k : int, default 8
        The number of neighbours.
    label : str, optional
        The column of `meta` to show; by default the first.

    Attributes
    ----------
    shapes : Shapes
        The specimens that are searched.
    query : array of shape (m, 2)
        The query's points.
    weights : array of shape (m,) or None
        The weights that were painted.
    hits : Hits
        The hits on show.

    Notes
    -----
    Chapter 3 explains retrieval by whole and partial shape.

    References
    ----------
    Qian, Tagare, Fulbright, Long and Antani, *Optimal embedding for shape indexing in medical image databases*,
    Medical Image Analysis 14(3), 2010.

    Examples
    --------
    >>> import shapelab as sl
    >>> explorer = sl.widgets.QueryExplorer(sl.datasets.mouse_vertebrae(), k=3)
    >>> explorer.specimen = 9  # as if the slider had moved
    >>> int(explorer.hits.indices[0])
    9
    """

    hint = (
        "Drag the query's points, or choose “paint” and brush over the part that matters. "
        "Click a result to make it the query."
    )
    remembered: ClassVar[tuple[str, ...]] = ("_z", "_painted", "_only")
    outlasting: ClassVar[tuple[str, ...]] = ("specimen",)
    specimen = Int(0).tag(control=True)
    k = Int(NEIGHBOURS).tag(control=True)
    tool = Unicode("drag").tag(control=True)
    label = Unicode("").tag(control=True)
    reflect = Bool(False).tag(control=True)
    find = Unicode("").tag(control=True)
    only = Unicode("").tag(control=True)
    leave_out = Unicode(NOTHING).tag(control=True)

    def __init__(self, shapes: Points, k: int = NEIGHBOURS, label: str | None = None) -> None:
        self._load(shapes)
        super().__init__(k=min(k, len(self.shapes)), label=self._labels()[0] if label is None else label)

    def _load(self, shapes: Points) -> None:
        sample, note = complete_ones(shapes)
        self._index = ShapeIndex().fit(sample)  # first, so that a failure leaves the last sample in place
        self.shapes, self._note, self._text = sample, note, _as_text(sample)
        self._varying = self._text.columns[self._text.nunique() > 1]

    def _labels(self) -> list[str]:
        return [*map(str, self.shapes.meta), NOTHING]

    def controls(self) -> list[dict[str, Any]]:
        return [
            slider("specimen", "Query", 0, len(self.shapes) - 1),
            text_box("find", "Find", "an id or a group"),
            button("find_next", "Next"),
            slider("k", "Neighbours", 1, min(max(MOST_NEIGHBOURS, self.k), len(self.shapes))),
            menu("tool", "Tool", ["drag", "paint", "erase"]),
            menu("label", "Label", self._labels()),
            text_box("only", "Only", "column=value"),
            menu("leave_out", "Leave out the query's", [NOTHING, *self._varying]),
            switch("reflect", "Mirror images too"),
        ]

    def restart(self) -> None:
        self._painted = np.zeros(self.shapes.shape[1], bool)
        self.changed("specimen")
        self.changed("only")

    def find_next(self) -> None:
        """Go to the next specimen that `find` means."""
        with self.updating():
            found = np.flatnonzero(_matching(self._text, self.find))
            self.specimen = int(found[np.argmax(found > self.specimen)])

    def changed(self, name: str) -> None:
        if name == "find" and self.find.strip():
            self.find_next()
        elif name == "only":
            everyone = np.ones(len(self.shapes), bool)
            self._only = _matching(self._text, self.only) if self.only.strip() else everyone
        elif name == "specimen":
            self._z = as_z(self.shapes[self.specimen])
            self._grip, self._last = 0, self._z[0]
            if self.shapes.free_start:  # there, the same numbers are another part
                self._painted = np.zeros_like(self._painted)

    def clicked(self, tile: str) -> None:
        self.specimen = int(tile)
        self.changed("specimen")

    def pointer(self, panel: str, path: np.ndarray, pressed: bool) -> None:
        z = self._z
        if self.tool != "drag":
            brushed = self._view.panels[0].near(z, path, BRUSH)
            self._painted = np.where(brushed, self.tool == "paint", self._painted)
            return
        if pressed:
            self._grip = int(np.abs(z - path[0]).argmin())
            self._last = path[0]
        m = len(z)
        apart = steps_from(self._grip, m)
        follow = np.exp(-0.5 * (apart / (DRAG_SPREAD * m)) ** 2) if self.shapes.closed else apart == 0
        self._z = z + follow * (path[-1] - self._last)
        self._last = path[-1]

    def view(self) -> View:
        shapes, z, painted = self.shapes, self._z, self._painted
        self.query = as_points(z).copy()
        self.weights = np.where(painted, 1, UNPAINTED) if painted.any() else None
        allowed = self._only
        if self.leave_out not in (NOTHING, ""):
            column = self._text[self.leave_out]
            allowed = allowed & (column != column[self.specimen]).to_numpy()
        if not (k := int(min(allowed.sum(), self.k))):
            raise ValueError("“Only” and “Leave out” leave no specimen between them")
        self.hits = hits = self._index.query(z, k, self.weights, reflect=self.reflect, where=allowed)
        image = None if shapes.images is None else shapes.images[self.specimen]
        title = f"Query: {shapes.ids[self.specimen][:LONGEST_ID]}"
        panel = portrait(shapes[self.specimen], title, image, shapes, 0.2)
        panel.name = "query"
        panel.marks.clear()  # the frame stays on the specimen while its points are dragged
        panel.dots(z[painted], "accent", 15).shape(z, "query", shapes, 2)
        panel.handles = z[:: len(z) // MOST_HANDLES + 1]
        panel.dots(panel.handles, "query")
        if hits.leaves:
            how = (
                f"The tree opened {hits.leaves:,} of its {hits.total_leaves:,} leaves, "
                f"and measured {hits.refined:,} of {len(shapes):,} shapes."
            )
        else:
            how = f"All {len(shapes):,} shapes were scanned."
        if not allowed.all():
            how = f"{allowed.sum():,} may be hits. {how}"
        if painted.any():
            how = f"{painted.sum()} points are painted. {how}"
        return View([panel], hit_tiles(shapes, hits, z, self.label, self.weights), how + self._note)
