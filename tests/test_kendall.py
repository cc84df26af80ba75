import json
from pathlib import Path

import numpy as np
import plain
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import shapelab as sl

R = json.loads((Path(__file__).parent / "data" / "r_shapes.json").read_text())


@pytest.mark.parametrize("name", R)
def test_distances_and_means_equal_those_of_r(name):
    x = getattr(sl.datasets, name)().points
    ours = [sl.distance(x[0], x[1:11], metric) for metric in ("full", "partial", "riemannian")]
    ours += [sl.distance(x[0], x[1:11] * [-1, 1], reflect=reflect) for reflect in (False, True)]
    assert_allclose(np.transpose(ours).ravel(), R[name]["distances"], atol=1e-7, rtol=0)
    assert sl.distance(sl.mean_shape(x), np.reshape(R[name]["mean"], (-1, 2))) < 1e-7


@given(plain.seeds)
def test_distance_is_the_least_squares_residual_in_any_pose(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, 5, rng.integers(3, 20), 2))
    weights = rng.uniform(0.1, 1, a.shape[1]) if seed % 2 else None
    wanted = plain.full_distances(a, b, weights)
    assert_allclose(sl.pairwise_distances(plain.posed(a, rng), b, weights=weights), wanted, atol=1e-12)
    assert_allclose(sl.distance(a[:, None], plain.posed(b, rng), weights=weights), wanted, atol=1e-12)


@pytest.mark.parametrize("metric", ["full", "partial", "riemannian"])
def test_distances_are_metrics(metric, rng):
    d = sl.pairwise_distances(rng.normal(size=(40, 4, 2)), metric=metric)
    assert (d == d.T).all() and not d.diagonal().any()
    assert (d[:, None] <= d[:, :, None] + d + 1e-12).all()


def test_large_tables_are_put_together_from_tiles(rng):
    x = rng.normal(size=(900, 3, 2))
    wanted = np.minimum(plain.full_distances(x, x), plain.full_distances(x, x * [1, -1]))
    assert_allclose(sl.pairwise_distances(x, reflect=True), wanted, atol=1e-12)
    assert_allclose(sl.pairwise_distances(x[:500], x, reflect=True), wanted[:500], atol=1e-12)


@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1, 1e160, 1e300])
@pytest.mark.parametrize("angle", [1e-9, 0.3, np.pi / 2 - 1e-9])
def test_distance_is_accurate_at_every_angle_and_scale(angle, scale):
    a, across = np.exp(2j * np.pi * np.outer([1, 2], np.arange(7)) / 7)
    b = np.cos(angle) * a + np.sin(angle) * across
    for function in (sl.distance, sl.pairwise_distances):
        assert function(a * scale, b / scale * 1j, "riemannian") == pytest.approx(angle, abs=2e-15, rel=1e-12)
    assert sl.centroid_size(a * scale) == pytest.approx(np.sqrt(7) * scale, rel=1e-14, abs=0)


def test_a_huge_offset_costs_no_accuracy_or_is_refused():
    square = np.array([(0, 0), (64, 0), (64, 64), (0, 32)], float)
    assert sl.distance(square, square + 2.0**50) < 1e-15
    with pytest.raises(ValueError, match="collapsed"):
        sl.preshape(square + 1e20)


@given(plain.seeds)
def test_the_mean_is_the_leading_eigenvector(seed):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(1, 40), rng.integers(3, 30)
    x = plain.posed(rng.normal(size=(m, 2)) + rng.choice([0.01, 0.5, 9]) * rng.normal(size=(n, m, 2)), rng)
    assert sl.distance(sl.mean_shape(x), plain.mean(x)) < 1e-9


def test_the_mean_lies_like_the_data(wings):
    turned = plain.complex_of(wings) * 1j
    assert_allclose(
        plain.complex_of(sl.mean_shape(turned)), 1j * plain.complex_of(sl.mean_shape(wings)), atol=1e-9
    )
    assert abs(np.angle(np.vdot(sl.preshape(sl.mean_shape(wings)), sl.preshape(wings[0])))) < 0.1


def test_a_sample_without_a_unique_mean_is_refused():
    triangle = np.exp(2j * np.pi * np.arange(3) / 3)
    with pytest.raises(ValueError, match="no unique mean"):
        sl.mean_shape([triangle, triangle.conj()])


def test_alignment_leaves_the_partial_distance(mice):
    aligned = sl.align(mice)
    gaps = np.linalg.norm(aligned.points - sl.mean_shape(mice), axis=(1, 2))
    assert_allclose(gaps, sl.distance(mice, sl.mean_shape(mice), "partial"))
    assert list(aligned.ids) == list(mice.ids) and aligned.closed


def test_alignment_mirrors_only_when_asked_and_then_only_the_minority(wings):
    mixed = wings.points.copy()
    mixed[:40, :, 1] *= -1
    assert sl.distance(sl.align(mixed), mixed).max() < 1e-12
    assert sl.distance(sl.align(mixed, reflect=True), wings).max() < 1e-12


def test_a_geodesic_has_constant_speed(mice):
    t = np.linspace(0, 1, 6)
    path, whole = sl.geodesic(mice[0], mice[40], t), sl.distance(mice[0], mice[40], "riemannian")
    assert_allclose(sl.distance(path, mice[0], "riemannian"), t * whole, atol=1e-12)
    assert_allclose(sl.distance(path, mice[40], "riemannian"), (1 - t) * whole, atol=1e-12)
    assert_allclose(sl.geodesic(mice[0], mice[0], 0.5), path[0], atol=1e-12)


def test_the_sphere_of_triangles_is_isometric(rng):
    a, b = rng.normal(size=(2, 20, 3, 2))
    cosines = 4 * np.vecdot(sl.kendall.triangle_sphere(a), sl.kendall.triangle_sphere(b))
    assert_allclose(np.arccos(cosines) / 2, sl.distance(a, b, "riemannian"))


def test_free_starts_are_honoured(silhouettes, rng):
    some = silhouettes[::100]
    others = some.replace(points=plain.retraced(some.points, rng))
    assert_allclose(sl.pairwise_distances(some, others), plain.free_start_distances(some, some), atol=2e-5)


def test_superimposing_restores_a_pose(mice, rng):
    assert_allclose(sl.kendall.superimpose(plain.posed(mice[0], rng), mice[0], rng.random(60)), mice[0])


def test_superimposing_renumbers_free_starts(silhouettes, rng):
    moved = silhouettes[:1].replace(points=plain.posed(plain.retraced(silhouettes.points[:1], rng), rng))
    assert_allclose(sl.kendall.superimpose(moved, silhouettes[0])[0], silhouettes[0], atol=1e-6)


def test_the_mean_of_a_large_sample_is_the_same_by_products():
    Z = sl.preshape(sl.datasets.simulate_callosa(320, 320))
    assert np.allclose(sl.kendall.mean.procrustes_mean(Z, unique=False), sl.kendall.mean.procrustes_mean(Z))
