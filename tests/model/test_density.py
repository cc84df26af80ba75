import tracemalloc

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import null_space
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import approx_fprime
from scipy.stats import f as fisher
from scipy.stats import kstest, multivariate_t
from sklearn.decomposition import PCA

import shapelab as sl
from shapelab.model.basis import Basis
from shapelab.model.prior import Prior, log_evidence, possible_scales


def tangent_plane(model):
    """An orthonormal basis of the tangent space, and the map from shapes to coordinates in it."""
    mean = plain.complex_of(model.mean_)
    plane = null_space(np.array([mean, 1j * mean, 0 * mean + 1, 0 * mean + 1j]).view(float))

    def coordinates(points):
        z = plain.preshape(points)
        return (z * np.exp(1j * np.angle(z.conj() @ mean))[:, None]).view(float) @ plane

    return plane, coordinates


def dense_student(model, train):
    """The documented density, built from whole matrices."""
    plane, coordinates = tangent_plane(model)
    x, n, nu = coordinates(train), len(train), model.strength_
    scatter = nu * plane.T @ model.prior_covariance() @ plane + (n - 1) * np.cov(x.T)
    return coordinates, multivariate_t(x.mean(axis=0), (1 + 1 / n) * scatter / (nu + n + 1), df=nu + n + 1)


@pytest.mark.parametrize("basis", ["best", "wavelet", "pca"])
@pytest.mark.parametrize("n, step", [(2, 1), (3, 2), (10, 1), (60, 3), (20, 7)])
def test_the_density_equals_scipys_student_t(mice, basis, n, step):
    x = mice.points[:, ::step]
    model = sl.ShapeModel(basis).fit(x[:n])
    coordinates, student = dense_student(model, x[:n])
    assert_allclose(model.score_samples(x[60:]), student.logpdf(coordinates(x[60:])), rtol=1e-7)
    assert model.blend_["sample"] == pytest.approx((n - 1) / (model.strength_ + n - 1))


def test_the_density_of_triangles_integrates_to_one(mice):
    model = sl.ShapeModel().fit(mice[:6, ::20])
    (plane, _), steps = tangent_plane(model), np.linspace(-0.5, 0.5, 401)
    v = (np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2) @ plane.T).view(complex)
    shapes = np.sqrt(1 - np.linalg.norm(v, axis=1, keepdims=True) ** 2) * plain.complex_of(model.mean_) + v
    assert np.exp(model.score_samples(shapes)).sum() * (steps[1] - steps[0]) ** 2 == pytest.approx(
        1, abs=1e-3
    )


def test_samples_follow_the_density(mice):
    x = mice.points[:8, ::3]
    model = sl.ShapeModel().fit(x)
    coordinates, student = dense_student(model, x)
    white = np.linalg.solve(
        np.linalg.cholesky(student.shape), (coordinates(model.sample(20_000, 0)) - student.loc).T
    )
    assert_allclose(np.cov(white) * (student.df - 2) / student.df, np.eye(36), atol=0.05)
    assert kstest(np.mean(white**2, axis=0), fisher(36, student.df).cdf).pvalue > 0.01


@pytest.mark.parametrize("choice", range(3))
def test_the_evidence_is_a_product_of_predictions_and_has_its_gradient(mice, choice, rng):
    mean = sl.preshape(sl.mean_shape(mice[:, ::3]))
    rows = 0.01 * rng.normal(size=(5, 40)).view(complex)
    chosen = possible_scales(mean, Basis(rows, mean, "wavelet", "db2", 2, "entropy"), rows)[choice]
    x, plane = (
        chosen.axes.coordinates(rows),
        null_space(np.array([mean, 1j * mean, 0 * mean + 1, 0 * mean + 1j]).view(float)),
    )

    def at(logs):
        return Prior(chosen, np.exp(logs[:-1]), np.exp(logs[-1]), 1e-9)

    def by_the_chain_rule(prior):
        (diagonal, smooth), y, nu = prior.diagonals(), rows.view(float) @ plane, prior.strength
        root = np.vstack([np.diag(np.sqrt(diagonal)), chosen.warps * np.sqrt(smooth)[:, None]])
        root = chosen.axes.displacements(root).view(float) @ plane
        scatters = [nu * root.T @ root + y[:i].T @ y[:i] for i in range(5)]
        return sum(
            multivariate_t(None, s / (nu + 2 + i), df=nu + 2 + i).logpdf(y[i]) for i, s in enumerate(scatters)
        )

    logs = np.append(rng.normal(-7, 1, len(chosen.names)), 2)
    value, shown, promised, by_strength = log_evidence(at(logs), x, 5)
    gradient = np.append(shown - promised, by_strength)
    assert value - 5 * 36 / 2 * np.log(np.pi) == pytest.approx(by_the_chain_rule(at(logs)))
    assert_allclose(gradient, approx_fprime(logs, lambda p: log_evidence(at(p), x, 5)[0], 1e-6), atol=1e-3)


@pytest.mark.parametrize("free_start", [False, True])
def test_the_order_of_the_shapes_changes_nothing(mice, free_start, rng):
    x = sl.resample(mice, 40).replace(free_start=free_start)
    one, other = (sl.ShapeModel().fit(x[rng.permutation(20)]).score_samples(x[20:]) for _ in range(2))
    assert_allclose(one, other, atol=1e-4)


def test_landmarks_get_a_prior_that_assumes_no_order(wings, rng):
    one, other = (wings.points[:, order] for order in (np.arange(18), rng.permutation(18)))
    assert_allclose(*(sl.ShapeModel().fit(x[:10]).score_samples(x[10:]) for x in (one, other)), atol=1e-4)


def test_each_option_chooses_the_scales(mice):
    options = [
        {},
        {"basis": "wavelet"},
        {"basis": "pca"},
        {"wavelet": "haar"},
        {"levels": 2},
        {"cost": lambda shares: shares.shape[1] ** 2},
    ]
    scores = [sl.ShapeModel(**each).fit(mice[:10]).score(mice[10:]) for each in options]
    assert len(set(np.round(scores, 6))) == len(options) and scores[0] > scores[2] + 5


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("name", ["mice", "wings"])
def test_stated_errors_are_the_real_ones(name, copies, request, rng):
    x, ratios = sl.align(request.getfixturevalue(name)).points, []
    noise, m = 0.2 * x.std(axis=0).mean(), x.shape[1]
    for _ in range(6):
        x = rng.permutation(x)
        train, test = (
            part + rng.normal(0, noise, part.shape) for part in (np.repeat(x[:10], copies, 0), x[10:70])
        )
        gap = (np.arange(m) - np.arange(60)[:, None] % 6 * m // 6) % m < m // 8
        model = sl.ShapeModel().fit(train, unit=np.repeat(range(10), copies))
        filled, std = model.complete(np.where(gap[..., None], np.nan, test), return_std=True)
        ratios.append(np.linalg.norm(filled - test, axis=2)[gap] / std[gap])
    assert 0.8 < np.sqrt(np.mean(np.square(ratios))) < 1.25


@pytest.mark.parametrize("gap", [[0], [0, 18], [4]])
def test_landmarks_that_coincided_so_far_may_part(wings, gap, rng):
    x = np.concatenate([wings.points, wings.points[:, :1]], axis=1)
    new = x[50:] + rng.normal(0, 0.005 * x[0].std(axis=0).mean(), x[50:].shape)
    filled, std = (
        sl.ShapeModel().fit(x[:50]).complete(np.where(np.isin(range(19), gap)[:, None], np.nan, new), True)
    )
    assert 0.4 < np.sqrt(np.mean((np.linalg.norm(filled - new, axis=2)[:, gap] / std[:, gap]) ** 2)) < 2


def test_completing_a_long_free_start_outline_needs_little_memory():
    outlines = sl.resample(sl.datasets.cortical_outlines()[:11], 3000).replace(free_start=True)
    model, holed = sl.ShapeModel().fit(outlines[1:]), np.roll(outlines[0], 700, axis=0)
    holed[:30] = np.nan
    tracemalloc.start()
    filled = model.complete(holed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6 and sl.distance(np.roll(filled, -700, axis=0), outlines[0]) < 0.002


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
    assert 0.8 < np.sqrt(np.mean((ours / std[gap]) ** 2)) < 1.25 and not std[~gap].any()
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
    once, again = (sl.ShapeModel().fit(x) for x in (mice[:10], repeated))
    assert again.n_specimens_ == 10
    assert again.score(mice[20:]) == pytest.approx(once.score(mice[20:]), abs=15 if noise else 1e-4)


def test_a_few_specimens_of_each_of_several_kinds_all_count(silhouettes):
    kinds = silhouettes[[first + i for first in (0, 60, 100, 200, 480) for i in range(5)]]
    assert sl.ShapeModel().fit(kinds).n_specimens_ == 25


def simulated_outlines(kind, rng, n=70, m=64):
    """Each point moves in only one direction, or by very different amounts."""
    turns = np.exp(2j * np.pi * np.arange(m) / m)
    mean = 1.6 * turns.real + 1j * turns.imag + 0.15 * turns**3
    noise = 0.01 * rng.normal(size=(n, m))
    if kind == "on rays":
        return mean * (1 + noise + 0.0005j * rng.normal(size=(n, m)))
    if kind == "rough on one side":
        return mean + np.where(turns.real > 0, 1, 0.05) * (noise + 0.01j * rng.normal(size=(n, m)))
    fine = sl.resample(mean, 16 * m) @ [1, 1j]
    bumps = gaussian_filter1d(rng.normal(size=(n, 16 * m)), 40, mode="wrap")
    return sl.resample(fine + 0.3j * bumps * np.sign(np.roll(fine, -1) - np.roll(fine, 1)), m) @ [1, 1j]


@pytest.mark.parametrize("kind, gain", [("on rays", 100), ("rough on one side", 25)])
def test_the_prior_learns_where_and_which_way_points_move(kind, gain, rng):
    """Beside the best that a round Gaussian of the true variance could do."""
    z = simulated_outlines(kind, rng)
    model = sl.ShapeModel().fit(z[:10])
    x = tangent_plane(model)[1](plain.real_of(z[10:]))
    round_gaussian = -x.shape[1] / 2 * np.log(2 * np.pi * np.e * x.var(axis=0).mean())
    assert model.score(z[10:]) > round_gaussian + gain


def test_draws_from_evenly_spaced_outlines_are_evenly_spaced(rng):
    z = simulated_outlines("evenly spaced", rng)
    draws = plain.complex_of(sl.ShapeModel().fit(z[:10]).sample(50, 0))
    unevenness = [
        np.std(np.log(np.abs(np.diff(x))), axis=0).mean() for x in (draws, plain.preshape(plain.real_of(z)))
    ]
    assert unevenness[0] < 1.5 * unevenness[1]


def test_near_landmarks_are_expected_to_move_together(wings):
    model = sl.ShapeModel().fit(wings[:10])
    covariance, z = model.prior_covariance()[::2, ::2], plain.complex_of(model.mean_)
    nearest = np.abs(z[:, None] - z).argsort(axis=1)[:, 1]
    assert np.mean(covariance[range(18), nearest] / covariance.diagonal()) > 0.3


def test_the_two_sides_of_a_thin_outline_are_expected_to_move_together():
    model = sl.ShapeModel().fit(sl.datasets.simulate_callosa(8, 64))
    covariance, z = model.prior_covariance()[1::2, 1::2], plain.complex_of(model.mean_)
    steps = np.abs((np.arange(64)[:, None] - np.arange(64) + 32) % 64 - 32)
    across = np.where(steps > 16, np.abs(z[:, None] - z), np.inf).argmin(axis=1)
    assert np.median(covariance[range(64), across] / covariance.diagonal()) > 0.6


def test_a_landmark_that_is_hard_to_place_is_stated_to_be(wings, rng):
    x = sl.align(wings).points
    x[:, 5] += rng.normal(0, 0.03, (127, 2))
    filled, std = (
        sl.ShapeModel().fit(x[:15]).complete(np.where(np.arange(18)[:, None] == 5, np.nan, x[15:]), True)
    )
    assert 0.6 < np.sqrt(np.mean((np.linalg.norm(filled - x[15:], axis=2)[:, 5] / std[:, 5]) ** 2)) < 1.4
