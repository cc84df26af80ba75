import numpy as np
import plain
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import shapelab as sl


def test_the_embedding_is_the_papers_formula_and_lies_inside_the_sphere(mice):
    embedding = sl.ShapeEmbedding().fit(mice)
    z, mean = plain.preshape(mice), plain.complex_of(embedding.mean_)
    e = embedding.transform(mice).view(complex)
    assert_allclose(e, (z.conj() @ mean)[:, None] * z - mean, atol=1e-14)
    assert_allclose(np.linalg.norm(e + mean, axis=1), np.cos(sl.distance(mice, mean, "riemannian")))


@given(plain.seeds)
def test_it_never_overstates_a_distance(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(20, rng.integers(3, 9), 2))
    e = sl.ShapeEmbedding().fit_transform(x)
    assert (cdist(e, e) <= plain.full_distances(x, x) + 1e-12).all()


def test_shapes_at_a_right_angle_to_the_mean_all_map_to_one_point():
    mean, *others = np.exp(2j * np.pi * np.outer([1, 2, 3], np.arange(5)) / 5)
    embedding = sl.ShapeEmbedding().fit(mean)
    assert_allclose(
        embedding.transform(others), -embedding.mean_.reshape(1, -1).repeat(2, axis=0), atol=1e-15
    )


@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 1, 60), np.eye(60) + 0.1])
def test_the_inverse_gives_the_shapes_back(mice, weights):
    embedding = sl.ShapeEmbedding(weights)
    assert sl.distance(embedding.fit(mice).inverse_transform(embedding.transform(mice)), mice).max() < 1e-12


def test_free_starts_are_matched_to_the_embeddings_own_mean(rng):
    callosa = sl.datasets.simulate_callosa(20, 64).replace(free_start=True)
    embedding = sl.ShapeEmbedding().fit(callosa)
    assert_allclose(
        embedding.transform(plain.retraced(callosa.points, rng)), embedding.transform(callosa), atol=1e-9
    )


def test_it_works_in_a_cross_validated_pipeline(mice):
    pipeline = make_pipeline(sl.ShapeEmbedding(), LinearDiscriminantAnalysis("lsqr", "auto"))
    assert cross_val_score(pipeline, mice, mice.meta["group"]).mean() > 0.75
