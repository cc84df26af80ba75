"""`ShapeIndex`: turns shapes and options into rows for a catalogue, and its answers into hits."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .. import options, starts
from ..compiled import threads
from ..kdtree import BLOCK
from ..kendall import METRICS, from_squared_chord, leading_shape, mirrored
from ..outline import common_reference, match_starts, matched_preshapes
from ..preshapes import embed, split_size
from ..shapes import Points, Shapes, as_complex, as_sample, has_free_start
from .catalogue import Catalogue, Found, rank, scan, scan_cost, some_of
from .hits import Hits
from .search import EUCLIDEAN, FREE_START, PROCRUSTES


class ShapeIndex(BaseEstimator):
    """Finds the nearest shapes, exactly.

    Args:
        metric: "full", "partial" or "riemannian", as in `distance`; or "embedding", the Euclidean distance
            of `ShapeEmbedding`.
        weights: one for each point, for a search by part of the shape. "embedding" also takes an m × m matrix.
        reflect: whether a mirror image counts as the same shape.
        free_start: whether to minimise over the start and direction of closed outlines; by default as the
            `Shapes` say. With `weights` or "embedding", outlines are instead matched to their mean, which is
            numbered like the first of them.
        leaf_size: shapes in a leaf of the tree.
        pca: whether the tree cuts along principal axes, or along the coordinates themselves.
        algorithm: "tree", "scan", or "auto", which scans where the tree cannot prune.
        n_jobs: threads; by default all cores.

    Attributes:
        n_nodes_: the number of nodes in the tree.
        n_leaves_: how many of them are leaves.

    >>> from shapelab.datasets import mouse_vertebrae
    >>> mice = mouse_vertebrae()
    >>> ShapeIndex().fit(mice).query(mice[0], k=3).indices.tolist()
    [0, 1, 9]
    """

    def __init__(
        self,
        metric: str = "full",
        weights: Any = None,
        reflect: bool = False,
        free_start: bool | None = None,
        leaf_size: int | str = "auto",
        *,
        pca: bool = True,
        algorithm: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.metric = metric
        self.weights = weights
        self.reflect = reflect
        self.free_start = free_start
        self.leaf_size = leaf_size
        self.pca = pca
        self.algorithm = algorithm
        self.n_jobs = n_jobs

    def fit(self, points: Points, y: Any = None) -> Self:
        """Index a sample of shapes."""
        embedding = options.choice("metric", self.metric, (*METRICS, "embedding")) == "embedding"
        options.choice("algorithm", self.algorithm, ("auto", "tree", "scan"))
        options.choice("free_start", self.free_start, (None, False, True))
        options.flag("reflect", self.reflect)
        raw = as_sample(points, values=False)
        usual = BLOCK * (1 + (len(raw) > 50_000) + 2 * (len(raw) > 500_000))
        leaf_size = usual if str(self.leaf_size) == "auto" else options.count("leaf_size", self.leaf_size)
        build = partial(
            Catalogue, leaf_size=leaf_size, pca=options.flag("pca", self.pca), n_jobs=threads(self.n_jobs)
        )
        weights = options.point_weights(self.weights, raw.shape[1], matrix=embedding)
        options.require_memory(raw.nbytes * (1.6 + (embedding or weights is not None)), "this index")
        z = split_size(raw, points, n_jobs=self.n_jobs)[0]

        self.free_start_ = has_free_start(points) if self.free_start is None else bool(self.free_start)
        self._embedding, self._weights, self._build, self._preshapes = embedding, weights, build, z
        self._ids: Any = points.ids.copy() if isinstance(points, Shapes) else None
        self._meta: Any = points.meta.copy() if isinstance(points, Shapes) else None
        self._catalogues: dict[bool, Catalogue] = {}
        if embedding or weights is not None:
            if self.free_start_:
                z = matched_preshapes(z, reference := common_reference(z))
            self._mean = leading_shape(z if embedding else some_of(z), unique=embedding)
            self._reference = reference if self.free_start_ else self._mean
        self._numbered = z
        catalogue = self._catalogue(self.free_start_)
        self.n_leaves_ = len(catalogue.tree.boxes)
        self.n_nodes_ = 2 * self.n_leaves_ - 1
        probes, budget = catalogue.rows[None, :: -(-len(z) // 4)].copy(), scan_cost(z, 1)
        found = Found.nothing(probes.shape[1], min(10, len(z)))
        self._prunes = self.free_start_ or catalogue.walk(probes, found, slice(None), budget)
        return self

    def _rows(
        self, z: np.ndarray, weights: np.ndarray | None, names: Any = None, first: int = 0
    ) -> np.ndarray:
        """What is compared, for pre-shapes whose points correspond."""
        if self._embedding:
            return embed(z, self._mean, weights)
        return z if weights is None else split_size(z, names, weights, self.n_jobs, first)[0]

    def _catalogue(self, free: bool) -> Catalogue:
        """The catalogue for free or fixed starts. Fitted shapes with fixed starts can meet free ones later."""
        cyclic = free and self._weights is None and not self._embedding
        if cyclic not in self._catalogues:
            kind = FREE_START if cyclic else EUCLIDEAN if self._embedding else PROCRUSTES
            z = self._numbered
            rows = starts.spectra(z)[0] if cyclic else self._rows(z, self._weights, self._ids)
            self._catalogues[cyclic] = self._build(kind, rows)
        return self._catalogues[cyclic]

    def query(self, points: Points, k: int = 10, weights: Any = None) -> Hits:
        """The k nearest fitted shapes of one shape, or of each of a sample.

        `weights` take the place of those given at fit, and are served by a scan, with no new tree. With free
        starts they follow the query's own points, to which each outline is first matched as a whole.
        """
        if not hasattr(self, "n_nodes_"):
            raise NotFittedError("this ShapeIndex holds no shapes yet: call fit first")
        (size, m), k = self._preshapes.shape, options.count("k", k)
        if k > size:
            raise ValueError(f"k={k} is more than the {size} shapes in the index")
        given = as_complex(points, m=m, values=False)
        raw = given.reshape(-1, m)
        free = self.free_start_ or (self.free_start is None and has_free_start(points))
        weights = options.point_weights(weights, m, matrix=self._embedding)
        options.require_memory(len(raw) * k * (48 + 100 * m * free), f"{len(raw):,} queries with k={k}")

        if weights is not None and free and not self._embedding:
            z = split_size(raw, points)[0]
            found = rank(
                np.array([z, z.conj()][: 1 + self.reflect]), self._preshapes, k, self.n_jobs, weights
            )
        else:
            found = self._search(raw, points, k, weights, free)
        indices, reflected = found.tags >> 1, (found.tags & 1).astype(bool)
        shifts, reverse = np.zeros(indices.shape), np.zeros(indices.shape, bool)
        if free:
            z = self._preshapes[indices.ravel()]
            np.conjugate(z, out=z, where=reflected.reshape(-1, 1))
            shifts, reverse, _ = match_starts(z, np.repeat(split_size(raw, points)[0], k, axis=0), np.inf)
        distances = from_squared_chord(found.values, "partial" if self._embedding else self.metric)
        batch = given.shape[:-1]
        fields: list[Any] = [
            column.reshape(*batch, k) for column in (distances, indices, reflected, shifts, reverse)
        ]
        fields += [*(column.reshape(batch)[()] for column in found.counts.T), self.n_nodes_, self.n_leaves_]
        fields += [points.ids if isinstance(points, Shapes) else None, self._ids, self._meta]
        return Hits(*fields)

    def _search(
        self, raw: np.ndarray, source: Points, k: int, weights: np.ndarray | None, free: bool
    ) -> Found:
        catalogue, used = self._catalogue(free), self._weights if weights is None else weights
        cyclic, direct = catalogue.kind == FREE_START, not (free or self._embedding)

        def queries(s: slice) -> np.ndarray:
            z = split_size(raw[s], source, used if direct else None, 1, s.start)[0]
            variants = [z, mirrored(z, free)] if self.reflect else [z]
            if cyclic:
                variants = [starts.spectra(v)[0] for v in variants]
            elif not direct:
                variants = [matched_preshapes(v, self._reference) if free else v for v in variants]
                variants = [self._rows(v, used, source, s.start) for v in variants]
            return np.stack(variants) if self.reflect else variants[0][None]

        def weighted(s: slice) -> np.ndarray:
            return self._rows(self._numbered[s], weights, self._ids, s.start)

        everything, beyond_heaps = slice(0, len(raw)), k > max(len(catalogue.rows) // 20, 100)
        if weights is not None:
            return scan(catalogue.kind, self._numbered, queries(everything), k, self.n_jobs, weighted)
        if beyond_heaps and catalogue.kind == PROCRUSTES and self.algorithm != "tree":
            return rank(queries(everything), catalogue.rows, k, self.n_jobs)
        if not cyclic and (self.algorithm == "scan" or (self.algorithm == "auto" and not self._prunes)):
            return scan(catalogue.kind, catalogue.rows, queries(everything), k, self.n_jobs)
        return catalogue.search(queries, len(raw), k, self.algorithm == "tree", self.n_jobs)
