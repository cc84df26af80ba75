import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag, null_space
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA

import shapelab as sl
from shapelab import packets
from shapelab.model import covariance


def tangent(points, mean):
    z = plain.preshape(points)
    fits = z.conj() @ mean
    return z * (fits / abs(fits))[:, None] - abs(fits)[:, None] * mean


def dense_gaussian(model, train):
    """The documented blend, built as a whole matrix: the map to tangent coordinates, and their Gaussian."""
    mean, w = plain.complex_of(model.mean_), model.blend_
    m, turn = len(mean), np.exp(0.5j * np.angle(mean @ mean))
    basis = np.kron(packets.analyse(np.eye(m), model.nodes_), np.eye(2))

    def coefficients(z):
        return np.ascontiguousarray(z / turn).view(float) @ basis

    x, blocks = coefficients(tangent(train, mean)), []
    s = np.cov(x.T)
    for span in (packets.span(node, m) for node in model.nodes_):
        block = s[2 * span.start : 2 * span.stop, 2 * span.start : 2 * span.stop]
        own = np.array([block[j : j + 2, j : j + 2] for j in range(0, len(block), 2)])
        local = w["own"] * own + w["neighbours"] * (np.roll(own, 1, 0) + np.roll(own, -1, 0)) / 2
        level = (
            w["level"] * block.diagonal().mean() + 1e-6 * (1 - w["sample"] - w["nodes"]) * s.diagonal().mean()
        )
        blocks.append(w["nodes"] * block + block_diag(*local) + level * np.eye(len(block)))
    plane = null_space(coefficients(np.array([mean, 1j * mean, np.ones(m), 1j * np.ones(m)])))
    gaussian = multivariate_normal(
        x.mean(axis=0) @ plane, plane.T @ (w["sample"] * s + block_diag(*blocks)) @ plane
    )
    return lambda points: coefficients(tangent(points, mean)) @ plane, gaussian


@pytest.mark.parametrize("basis", ["best", "wavelet", "pca"])
@pytest.mark.parametrize("n, step", [(3, 4), (10, 3), (60, 7), (30, 20)])
def test_the_density_equals_a_dense_gaussian(mice, basis, n, step):
    x = mice.points[:, ::step]
    model = sl.ShapeModel(basis).fit(x[:n])
    coordinates, gaussian = dense_gaussian(model, x[:n])
    assert_allclose(model.score_samples(x[60:]), gaussian.logpdf(coordinates(x[60:])), rtol=1e-7)
    assert sum(model.blend_.values()) == pytest.approx(1)


def test_samples_follow_the_density(mice):
    x = mice.points[:25, ::5]
    model = sl.ShapeModel().fit(x)
    coordinates, gaussian = dense_gaussian(model, x)
    white = (coordinates(model.sample(20_000, 0)) - gaussian.mean) @ np.linalg.inv(
        np.linalg.cholesky(gaussian.cov)
    ).T
    assert_allclose(white.T @ white / len(white), np.eye(20), atol=0.04)


def test_cross_validation_scores_the_same_density(rng):
    root, tests = rng.normal(size=(5, 16)), rng.normal(size=(3, 16))
    ignored, spans, mixture = (
        np.linalg.qr(rng.normal(size=(16, 4)))[0].T,
        [slice(0, 2), slice(2, 8)],
        covariance.MIXTURES[0],
    )
    scores = covariance._held_out(
        covariance.Blocks(root[None], spans, mixture), tests[None], ignored, 3, [0.7]
    )[0]
    for score, alpha in zip(scores, covariance.ALPHAS):
        gaussian = covariance.Gaussian(
            covariance.Blocks(root, spans, mixture), 0.7, alpha, ignored, 1 / (1.7 + alpha)
        )
        assert score / 2 - 18 * np.log(2 * np.pi) == pytest.approx(
            gaussian.log_density(gaussian.standardise(tests)).sum()
        )


def test_the_papers_degrees_of_freedom():
    callosa = sl.datasets.simulate_callosa(25)
    pca, wavelet, best = (sl.ShapeModel(basis, None).fit(callosa) for basis in ("pca", "wavelet", "best"))
    assert (pca.dof_, wavelet.dof_, best.dof_) == (24, 144, 24 * len(best.nodes_))
    with pytest.raises(ValueError, match="singular"):
        best.score_samples(callosa)


def test_the_papers_pca_is_projection_clipped_at_three_deviations(mice):
    model = sl.ShapeModel("pca", None).fit(mice[:8])
    aligned = sl.align(mice.points, model.mean_).reshape(76, -1)
    pca = PCA(7).fit(aligned[:8])
    reach = 3 * np.sqrt(pca.explained_variance_)
    wanted = pca.inverse_transform(pca.transform(aligned).clip(-reach, reach))
    assert_allclose(model.reconstruct(aligned.reshape(76, -1, 2)).reshape(76, -1), wanted, atol=1e-9)


@pytest.mark.parametrize("shrinkage", [None, "auto"])
def test_pose_changes_nothing(mice, shrinkage, rng):
    model, other = (
        sl.ShapeModel(shrinkage=shrinkage).fit(x) for x in (mice[:20], plain.posed(mice[:20], rng))
    )
    moved = plain.complex_of(mice[50]) * 3j + 7
    assert model.nodes_ == other.nodes_
    assert_allclose(
        plain.complex_of(other.reconstruct(moved)), plain.complex_of(model.reconstruct(mice[50])) * 3j + 7
    )
    if shrinkage:
        assert other.score_samples(moved) == pytest.approx(model.score_samples(mice[50]))


def test_upsampled_outlines_give_finite_and_sensible_scores(mice, rng):
    fine = sl.resample(mice.points, 512)
    model = sl.ShapeModel().fit(fine[:30])
    scores = model.score_samples(fine[30:])
    assert np.isfinite(scores).all() and np.median(scores) > model.score(
        fine[30:] + rng.normal(0, 1, (46, 512, 2))
    )


def test_many_shapes_approach_the_true_density():
    truth, callosa = sl.datasets.callosum_truth(32), sl.datasets.simulate_callosa(6000, 32)
    gap = truth.score_samples(callosa[5000:]).mean() - sl.ShapeModel().fit(callosa[:5000]).score(
        callosa[5000:]
    )
    assert 0 < gap < 1.5


def test_completion_beats_a_spline_keeps_the_rest_and_knows_its_error():
    brains = sl.datasets.cortical_outlines().points[:, ::4]
    model, truth = sl.ShapeModel().fit(brains[:20]), brains[20:]
    gap = (np.arange(125) - 8 * np.arange(48)[:, None]) % 125 < 15
    holed = np.where(gap[..., None], np.nan, truth)
    filled, std = model.complete(holed, return_std=True)
    spline = np.array([plain.spline_of_mean(model.mean_, shape) for shape in holed])
    ours, theirs = (np.linalg.norm(f - truth, axis=2)[gap] for f in (filled, spline))
    assert ours.mean() < 0.8 * theirs.mean()
    assert 0.7 < np.sqrt(np.mean((ours / std[gap]) ** 2)) < 1.6 and not std[~gap].any()
    assert_array_equal(filled[~gap], truth[~gap])


def test_free_starts_keep_their_own_numbering(rng):
    callosa = sl.datasets.simulate_callosa(40, 64)
    model, others = (
        sl.ShapeModel().fit(callosa[:30].replace(free_start=True)),
        plain.retraced(callosa.points[30:], rng),
    )
    assert_allclose(model.score_samples(others), model.score_samples(callosa[30:]))
    assert np.abs(model.reconstruct(others) - others).mean() < 0.1
    holed = np.where(np.arange(64)[:, None] < 6, np.nan, others)
    assert np.abs(model.complete(holed) - others).mean() < 0.15


def test_a_cost_of_ones_own(mice):
    assert sl.ShapeModel(cost=lambda shares: 1.0).fit(mice).nodes_ == [(0, 0)]


@pytest.mark.parametrize("copies, noise", [(2, 0), (40, 0), (3, 0.2)])
def test_repeated_specimens_do_not_make_the_model_sure_of_itself(mice, copies, noise, rng):
    repeated = mice.points[np.tile(np.arange(10), copies)] + rng.normal(0, noise, (10 * copies, 60, 2))
    once, again = (sl.ShapeModel().fit(x).score(mice[20:]) for x in (mice[:10], repeated))
    assert again > once - 30
