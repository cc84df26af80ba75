"""`ShapeIndex`: turns shapes and options into a metric and its queries, and what is found into hits."""

import logging
import math
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_numeric_dtype
from sklearn.exceptions import NotFittedError

from .._utils import checks
from .._utils.estimators import ShapeEstimator, atomic_fit
from .._utils.points import Points, as_complex, has_free_start, specimen
from .._utils.threads import one_blas_thread, thread_count
from ..kendall.distances import METRICS
from ..shapes import Shapes
from .catalogue import Catalogue, EmbeddingCatalogue, ProcrustesCatalogue
from .hits import Hits
from .kdtree import count_leaves
from .metrics import Metric, VectorMetric
from .search import Filter, Found, Scan, Source, search
from .tree import Tree, usual_leaf_size

# With fewer shapes, a scan answers a query within a millisecond, and no tree repays its compiling:
LARGE = 20_000


def _column(shapes: Any, name: str, whose: str) -> pd.Index:
    if getattr(shapes, "meta", None) is None or name not in (*shapes.meta, "id"):
        raise ValueError(
            f"to exclude by {name!r}, {whose} must be Shapes with that column of meta. For one, write shapes[[i]]"
        )
    return pd.Index(np.asarray(shapes.meta.get(name, shapes.ids)))


class ShapeIndex(ShapeEstimator):
    """Finds the nearest shapes, exactly. Of two at the same distance, the earlier specimen comes first.

    Parameters
    ----------
    metric : {"full", "partial", "riemannian", "embedding"}
        A Procrustes distance, as in `distance`; or the Euclidean distance of `ShapeEmbedding`.
    weights : array_like of shape (m,), optional
        The weight of each point, for a search by part of the shape. "embedding" also takes an (m, m) matrix on
        the points, or a (d, 2 m) one on the vectors that a `ShapeEmbedding` of the same shapes gives.
    reflect : bool
        Whether a mirror image counts as the same shape.
    free_start : bool, optional
        Whether to minimise over the start and direction of closed outlines; by default as the `Shapes` say. Weights
        then belong to the query's points. With "embedding", outlines are instead matched to their mean, which is
        numbered like the first, and the weights follow that.
    leaf_size : int or "auto"
        The shapes in a leaf of the tree.
    pca : bool
        Whether the tree cuts along principal axes, or along the coordinates themselves.
    algorithm : {"auto", "tree", "scan"}
        All give the same hits. "auto" uses the tree for 20,000 shapes or more, if numba is there to compile it,
        and scans for any query that the tree cannot prune.
    n_jobs : int, optional
        The threads that a search uses; by default all cores.

    Attributes
    ----------
    n_nodes_ : int
        The number of nodes that a tree of the fitted shapes has.
    n_leaves_ : int
        How many of them are leaves.

    Notes
    -----
    Chapter 3 explains the distances, and chapter 4 the search.

    References
    ----------
    Qian, Tagare, Fulbright, Long and Antani, *Optimal embedding for shape indexing in medical image databases*,
    Medical Image Analysis 14(3), 2010.

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> mice = mouse_vertebrae()
    >>> ShapeIndex().fit(mice).query(mice[0], k=3).indices.tolist()
    [0, 1, 9]
    """

    def __init__(
        self,
        metric: str = "full",
        weights: ArrayLike | None = None,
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

    @atomic_fit
    def fit(self, points: Points, y: Any = None) -> Self:
        """Index a sample of shapes.

        Parameters
        ----------
        points : Shapes or array_like of shape (n, m, 2)
            The shapes to search among.
        y : ignored
            Accepted for scikit-learn's pipelines.

        Returns
        -------
        self
        """
        checks.choice("metric", self.metric, (*METRICS, "embedding"))
        checks.choice("free_start", self.free_start, (None, False, True))
        checks.choice("algorithm", self.algorithm, ("auto", "tree", "scan"))
        checks.flag("reflect", self.reflect)
        checks.flag("pca", self.pca)
        thread_count(self.n_jobs)
        self.free_start_ = has_free_start(points) if self.free_start is None else bool(self.free_start)
        if self.metric == "embedding":
            self._catalogue: Catalogue = EmbeddingCatalogue(points, self.weights, self.free_start_)
        else:
            self._catalogue = ProcrustesCatalogue(points, self.weights, self.free_start_, self.metric)
        meta = points.meta.copy() if isinstance(points, Shapes) else None
        self._described = SimpleNamespace(meta=meta, ids=self._catalogue.ids)
        n = len(self._catalogue.preshapes)
        leaf_size = usual_leaf_size(n) if str(self.leaf_size) == "auto" else self.leaf_size
        self._settings = SimpleNamespace(**self.get_params())  # a later change waits for the next fit
        self._settings.leaf_size = checks.count("leaf_size", leaf_size)
        self._coded: dict[str, tuple] = {}  # the columns that have been excluded by, as numbers
        self._trees: dict[Metric, Tree | None] = {}
        self._tree(self._catalogue.metric(self.free_start_))
        self.n_leaves_ = count_leaves(n, self._settings.leaf_size)
        self.n_nodes_ = 2 * self.n_leaves_ - 1
        return self

    def _tree(self, metric: VectorMetric | None) -> Tree | None:
        """The metric's tree, if it is to have one."""
        if metric is None:
            return None
        settings = self._settings
        wanted = settings.algorithm == "tree" or (settings.algorithm == "auto" and len(metric.rows) >= LARGE)
        if wanted and metric not in self._trees:
            try:
                self._trees[metric] = Tree(metric, settings.leaf_size, settings.pca, self.n_jobs)
            except MemoryError:
                raise
            except Exception as error:  # numba may be missing, or fail in any way under a new version
                first_line = str(error).partition("\n")[0]
                cause = f"the tree needs numba, which failed ({type(error).__name__}: {first_line})"
                if settings.algorithm == "tree":
                    raise RuntimeError(f"{cause}; algorithm='auto' gives the same hits without it") from error
                notice = f"shapelab: {cause}. Searches will scan, which is slower."
                logging.getLogger("shapelab").warning(notice)
                self._trees[metric] = None
        return self._trees.get(metric)

    def _filter(self, points: Points, n: int, where: Any, exclude: str | None) -> Filter | None:
        """For n queries."""
        if where is None and exclude is None:
            return None
        size = len(self._catalogue.preshapes)
        stored, own = np.zeros(size, int), np.full(n, -1)
        if exclude is not None:
            if exclude not in self._coded:
                column = _column(self._described, exclude, "the fitted shapes")
                self._coded[exclude] = pd.factorize(column, use_na_sentinel=False)
            stored, values = self._coded[exclude]
            asked = _column(points, exclude, "the queries")
            for i in np.flatnonzero(pd.isna(asked)):
                raise ValueError(f"{specimen(points, i)} has no {exclude!r} to exclude")
            if is_numeric_dtype(asked) != is_numeric_dtype(values):
                raise ValueError(
                    f"{exclude!r} holds numbers in only one of the queries and the fitted shapes"
                )
            own = values.get_indexer(asked)
        if where is not None:
            mask = np.asarray(where)
            if mask.dtype != bool or mask.shape != (size,):
                raise ValueError(f"where must hold True or False for each of the {size} fitted shapes")
            stored = np.where(mask, stored, -1)
        return Filter(stored, own)

    @one_blas_thread()
    def query(
        self,
        points: Points,
        k: int = 10,
        weights: ArrayLike | None = None,
        *,
        reflect: bool | None = None,
        where: ArrayLike | None = None,
        exclude: str | None = None,
    ) -> Hits:
        """Find the nearest fitted shapes.

        Parameters
        ----------
        points : Shapes or array_like of shape (..., m, 2)
            One query, or many. A point whose weight is 0 may be missing.
        k : int
            The number of neighbours.
        weights : array_like of shape (m,), optional
            These take the place of the weights given at fit, and are served by a scan. To search free-start
            outlines by a fragment, use a Procrustes metric, whose weights belong to the query's own points.
        reflect : bool, optional
            This takes the place of the index's own `reflect`.
        where : array_like of bool, of shape (n,), optional
            Which of the fitted shapes may be hits.
        exclude : str, optional
            A column of `meta`, such as the subject, or "id". No hit shares the query's value in it, so the queries must
            be `Shapes` that have it too. Ids that were never given are positions, and mean nothing across two samples.

        Returns
        -------
        Hits
            With arrays of shape (..., k).
        """
        if not hasattr(self, "n_nodes_"):
            raise NotFittedError("this ShapeIndex holds no shapes yet: call fit first")
        catalogue, settings = self._catalogue, self._settings
        size, m = catalogue.preshapes.shape
        if checks.count("k", k) > size:
            raise ValueError(f"k={k} is more than the {size} shapes in the index")
        z = as_complex(points, m=m, missing=True)
        batch = z.shape[:-1]
        checks.require_memory(Hits.BYTES * math.prod(batch) * k, f"{k:,} hits for each of these queries")
        free_start = self.free_start_ or (settings.free_start is None and has_free_start(points))
        reflect = settings.reflect if reflect is None else checks.flag("reflect", reflect)
        weights = catalogue.checked(weights)
        allowed = self._filter(points, math.prod(batch), where, exclude)
        whole = catalogue.prepared(points, free_start, weights)

        tree = self._tree(catalogue.metric(free_start)) if weights is None else None
        sources: list[Source] = [tree] if tree else []
        if not tree or settings.algorithm == "auto":
            sources.append(Scan(size))
        parts = []
        for rows, forms in catalogue.searches(whole, free_start, reflect, weights):
            parts.append(search(forms, k, sources, allowed and allowed.of(rows), self.n_jobs))
        found = Found(*map(np.concatenate, zip(*parts))) if len(parts) > 1 else parts[0]
        for i in np.flatnonzero(np.isinf(found.distances[:, -1])):
            left = np.isfinite(found.distances[i]).sum()
            raise ValueError(
                f"k={k} is more than the {left} shapes that the filters leave for {specimen(points, i)}"
            )

        shifts, reverse = np.zeros(found.positions.shape), np.zeros(found.positions.shape, bool)
        if free_start:
            shifts, reverse = catalogue.starts_of(found, whole, weights)
        return Hits(
            distances=catalogue.reported(found.distances, weights).reshape(*batch, k),
            indices=found.positions.reshape(*batch, k),
            reflected=found.reflected.reshape(*batch, k),
            shifts=shifts.reshape(*batch, k),
            reversed=reverse.reshape(*batch, k),
            node_tests=found.node_tests.reshape(batch)[()],
            leaves=found.leaves.reshape(batch)[()],
            refined=found.refined.reshape(batch)[()],
            total_nodes=self.n_nodes_,
            total_leaves=self.n_leaves_,
            _query_ids=points.ids if isinstance(points, Shapes) else None,
            _ids=catalogue.ids,
            _meta=self._described.meta,
        )
