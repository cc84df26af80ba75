"""Models of a sample: its wavelet-packet basis, chosen by hand in chapter 5, and its density, in chapter 6."""

from typing import Any

import numpy as np
from traitlets import Int, Unicode

from .. import packets
from .._utils.points import Points, as_z
from ..model import ShapeModel
from ..plot.scene import Panel, box_around
from .base import Explorer, View, button, complete_ones, menu, slider

# The basis
ROW = 0.07  # the height of a level, where the root is 1 wide
FIRST_LEVELS = 2  # of the wavelet basis that is shown at first: shallow, to leave something to find
DEEPEST_LABELLED = 3  # below this level a box is too narrow for its number
MOST_TILES = 12  # a basis may have dozens of nodes, and the gallery should stay beside the tree
ATOM_PLACE = 0.3  # of the way along the outline: clear of the ends, where a signal wraps round
ATOM_SIZE = 0.15  # in radii of the mean: plain to see, with the shape still recognisable

# The density
FEWEST_TRAINING = 3  # two shapes vary in only one direction
FIRST_TRAINING = 10  # few enough for the choice of basis to matter
MOST_TRAINING = 100  # the model is fitted again at each step of the slider
DRAWS = 8  # as many as a still shows
ERASER = 0.04  # its radius, in widths of the panel: a click erases a short arc
MOST_HALOS = 150  # more would overlap into a solid band


class BasisExplorer(Explorer):
    """Split and merge the nodes of a sample's packet tree, and try to beat the search.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2)
        Incomplete specimens are left out.

    Attributes
    ----------
    nodes : list of (level, index)
        The basis on show.
    entropy : float
        Its cost.
    search : packets.Search
        The search, with the best basis.

    Notes
    -----
    Chapter 5 explains packets and their entropy.

    References
    ----------
    Mohamed and Davatzikos, *Shape representation via best orthogonal basis selection*.

    Examples
    --------
    >>> import shapelab as sl
    >>> explorer = sl.widgets.BasisExplorer(sl.datasets.mouse_vertebrae())
    >>> explorer.show_best()
    >>> explorer.nodes == list(explorer.search.nodes)
    True
    """

    hint = (
        "Filled boxes are the basis. "
        "Click one to split it, or click an empty box above to merge everything below it."
    )
    remembered = ("nodes", "search")
    wavelet = Unicode("db6").tag(control=True)

    def __init__(self, shapes: Points) -> None:
        self.shapes, self._note = complete_ones(shapes)
        super().__init__()

    def controls(self) -> list[dict[str, Any]]:
        wavelets = menu("wavelet", "Wavelet", ["haar", "db2", "db4", "db6", "sym8", "coif2"])
        return [wavelets, button("show_wavelet", "Wavelet basis"), button("show_best", "Best basis")]

    def restart(self) -> None:
        self.changed("wavelet")
        self.nodes = packets.wavelet_basis(min(FIRST_LEVELS, self._levels))

    def changed(self, name: str) -> None:
        model = ShapeModel(shrinkage=None, wavelet=self.wavelet).fit(self.shapes)
        assert model.search_ is not None
        self.search = model.search_
        self._mean = as_z(model.mean_)
        self._levels = max(level for level, _ in self.search.costs)

    def show_wavelet(self) -> None:
        """Choose the basis of the wavelet transform."""
        with self.updating():
            self.nodes = packets.wavelet_basis(self._levels)

    def show_best(self) -> None:
        """Choose the basis that the search found."""
        with self.updating():
            self.nodes = list(self.search.nodes)

    def pointer(self, panel: str, path: np.ndarray, pressed: bool) -> None:
        level = int(np.clip(path[0].imag / ROW, 0, self._levels))
        index = int(np.clip(path[0].real * 2**level, 0, 2**level - 1))
        below = [(j, i) for j, i in self.nodes if j > level and i >> (j - level) == index]
        above = [
            (j, i) for j, i in self.nodes if j <= level and index >> (level - j) == i and j < self._levels
        ]
        if pressed and (below or above):
            added = [(level, index)] if below else packets.children(above[0])
            nodes = {*self.nodes, *added} - {*below, *above}
            self.nodes = sorted(nodes, key=lambda node: node[1] / 2 ** node[0])

    def view(self) -> View:
        costs, mean, m = self.search.costs, self._mean, len(self._mean)
        self.entropy = sum(costs[node] for node in self.nodes)
        box = 0j, complex(1, ROW * (self._levels + 1))
        middles = [complex((index + 0.5) / 2**level, ROW * (level + 0.5)) for level, index in sorted(costs)]
        title = "The packet tree from its root, with entropies"
        tree = Panel(box, title, y_down=True, name="tree", handles=middles, drags=False)
        for (level, index), cost in costs.items():
            low = complex(index / 2**level, ROW * level)
            size = complex(1 / 2**level, ROW)
            if (level, index) in self.nodes:
                tree.rectangle(low, low + size, "match", fill=0.4, width=1.5)
            else:
                tree.rectangle(low, low + size, "other", width=0.5)
            if level <= DEEPEST_LABELLED:
                tree.text(low + size / 2, f"{cost:.2f}", size=3.2)
        tiles = []
        for node in self.nodes[:MOST_TILES]:
            atom = packets.atom(node, m, self.wavelet, ATOM_PLACE)
            title = f"node {node[0]},{node[1]}\n{costs[node]:.3f}"
            tile = Panel(box_around(mean, 0.08), title, self.shapes.y_down)
            moved = mean + 1j * ATOM_SIZE * np.abs(mean).max() * atom / np.abs(atom).max()
            tile.shape(mean, "mean", self.shapes, 0.6)
            tile.shape(moved, "match", self.shapes, 1.3)
            tiles.append(tile)
        if set(self.nodes) == set(self.search.nodes):
            verdict = "You have found it."
        elif f"{self.entropy:.4f}" == f"{self.search.cost:.4f}":
            verdict = "That is a tie, to four decimals."
        else:
            verdict = "Keep going."
        status = (
            f"Entropy {self.entropy:.4f} with {len(self.nodes)} nodes; "
            f"the best of {packets.count_bases(self._levels):,} bases has {self.search.cost:.4f}. {verdict}"
        )
        return View(
            [tree], tiles, f"{status} A small picture moves the mean by one basis signal.{self._note}"
        )


class DensityExplorer(Explorer):
    """Train on a sample's first shapes, draw from the density, and complete its last shape, which is held out.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2)
        At least four complete specimens. Incomplete ones are left out.

    Attributes
    ----------
    model : ShapeModel
        The fitted model.
    samples : array of shape (8, m, 2)
        The draws on show.
    erased : bool array of shape (m,)
        Which points are erased.
    completion : array of shape (m, 2)
        The completed shape.
    std : array of shape (m,)
        The expected error of each of its points.

    Notes
    -----
    Chapter 6 explains the density and its completions.

    References
    ----------
    Mohamed and Davatzikos, *Shape representation via best orthogonal basis selection*.

    Examples
    --------
    >>> import shapelab as sl
    >>> explorer = sl.widgets.DensityExplorer(sl.datasets.mouse_vertebrae())
    >>> int(explorer.erased.sum()), explorer.completion.shape
    (7, (60, 2))
    """

    hint = (
        "Brush over the held-out shape to erase an arc. "
        "The halo is twice the expected error. On the right are random draws."
    )
    remembered = ("erased", "model", "samples")
    size = Int(FIRST_TRAINING).tag(control=True)
    basis = Unicode("best").tag(control=True)
    estimator = Unicode("proper density").tag(control=True)

    def __init__(self, shapes: Points) -> None:
        self.shapes, self._note = complete_ones(shapes)
        if len(self.shapes) <= FEWEST_TRAINING:
            raise ValueError(
                f"this widget needs {FEWEST_TRAINING} shapes to train on and 1 to hold out; got {len(self.shapes)}"
            )
        self._truth = as_z(self.shapes[-1])
        super().__init__(size=min(FIRST_TRAINING, len(self.shapes) - 1))

    def controls(self) -> list[dict[str, Any]]:
        return [
            slider("size", "Training shapes", FEWEST_TRAINING, min(MOST_TRAINING, len(self.shapes) - 1)),
            menu("basis", "Basis", ["best", "wavelet", "pca"]),
            menu("estimator", "Estimator", ["proper density", "the paper's"]),
            button("draw_again", "Draw again"),
        ]

    def restart(self) -> None:
        m = len(self._truth)
        self._seed = 0
        self.erased = (np.arange(m) - m // 2) % m < m // 8  # an eighth of the points, from halfway round
        self.changed("size")

    def changed(self, name: str) -> None:
        shrinkage = "auto" if self.estimator == "proper density" else None
        self.model = ShapeModel(self.basis, shrinkage).fit(self.shapes[: self.size])
        self.draw_again()

    def draw_again(self) -> None:
        """Draw new samples."""
        with self.updating():
            self.samples = self.model.sample(DRAWS, self._seed)
            self._seed += 1

    def pointer(self, panel: str, path: np.ndarray, pressed: bool) -> None:
        brushed = self._view.panels[0].near(self._truth, path, ERASER)
        self.erased = brushed if pressed else self.erased | brushed
        if np.sum(~self.erased) < 3:
            raise ValueError("Leave at least 3 points, to complete the shape from.")

    def view(self) -> View:
        truth, erased = self._truth, self.erased
        y_down = self.shapes.y_down
        kept = np.where(erased, np.nan, truth)
        self.completion, self.std = self.model.complete(kept, return_std=True)
        filled = as_z(self.completion)
        title = "Completed (orange) against true (green)"
        panel = Panel(box_around(truth, 0.12), title, y_down, "outline", handles=truth)
        for j in np.flatnonzero(erased)[:: len(truth) // MOST_HALOS + 1]:
            panel.circle(filled[j], 2 * self.std[j], "accent", 0.12, 0)
        # A line is drawn on to the known points at its ends.
        gap = erased | np.roll(erased, 1) | np.roll(erased, -1) if self.shapes.closed else erased
        panel.shape(kept, "mean", self.shapes).shape(np.where(gap, truth, np.nan), "truth", self.shapes)
        panel.shape(np.where(gap, filled, np.nan), "query", self.shapes, 2.2)
        tiles = [
            Panel(box_around(z), f"draw {i + 1}", y_down).shape(z, "match", self.shapes, 1.2)
            for i, z in enumerate(as_z(self.samples))
        ]
        status = f"Nodes: {len(self.model.nodes_)}. Degrees of freedom: {self.model.dof_}."
        if erased.any():
            error, expected = (np.sqrt(np.mean(v[erased] ** 2)) for v in (np.abs(filled - truth), self.std))
            status += f" {erased.sum()} points erased: the error is {error:.3g}, and the model expects {expected:.3g}."
        return View([panel], tiles, status + self._note)
