import itertools

import numpy as np
import plain
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from scipy.spatial import cKDTree
from skimage.draw import polygon2mask

import shapelab as sl
from shapelab.segmentation import crosses_itself, optimal_path, search_curves

ROWS, COLUMNS = np.mgrid[:100, :100]
DISC = gaussian_filter(1.0 * (np.hypot(COLUMNS - 52, ROWS - 48) < 22), 1)
RING = plain.real_of(50 + 50j + 20 * np.exp(2j * np.pi * np.arange(40) / 40))
CALLOSUM = sl.datasets.callosum(64)


def mask(outline, shape=(128, 128)):
    return polygon2mask(shape, outline[:, ::-1])


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def crossings(starts, ends):
    """How many pairs of segments properly cross."""

    def side(a, b, c):
        return np.sign(((b - a).conj()[:, None] * (c - a[:, None])).imag.round(12))

    apart = side(starts, ends, starts) * side(starts, ends, ends) < 0
    return (apart & apart.T).sum() // 2


@pytest.fixture(scope="module")
def radiographs():
    return sl.datasets.simulate_radiographs(12, random_state=5)


@pytest.fixture(scope="module")
def vertebra():
    return sl.mean_shape(sl.datasets.simulate_vertebrae(50)) * 180 + 64


@given(plain.seeds)
def test_the_dynamic_programme_equals_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    m, places = rng.integers(2, 6), rng.integers(1, 5)
    costs, stiffness = rng.normal(size=(m, places)), rng.uniform(0, 1, m)
    costs[:, 1:][rng.random((m, places - 1)) < 0.2] = np.inf

    def total(path):
        return costs[range(m), path].sum() + stiffness @ (path - np.roll(path, -1)) ** 2

    path, cost = optimal_path(costs, stiffness)
    assert (
        cost
        == pytest.approx(total(path))
        == min(total(np.array(p)) for p in itertools.product(range(places), repeat=m))
    )


@pytest.mark.parametrize("reach", [None, 25])
def test_search_curves_cross_nothing(reach, silhouettes):
    for template in [CALLOSUM, *(s / 4 for s in silhouettes[::130] if not crosses_itself(s))]:
        curves, z = plain.complex_of(search_curves(template, reach)), plain.complex_of(template)
        starts, ends = np.append(curves[:, :-1], z), np.append(curves[:, 1:], np.roll(z, 1))
        drawn = ~np.isnan(starts + ends)
        assert crossings(starts[drawn], ends[drawn]) == 0 and drawn.mean() > 1 / 3


@given(plain.seeds)
def test_no_result_crosses_itself(seed):
    rng = np.random.default_rng(seed)
    image = gaussian_filter(rng.normal(size=(165, 200)), rng.uniform(0, 3))
    pins = {
        int(j): CALLOSUM[j] + rng.uniform(-4, 4, 2)
        for j in (rng.integers(64) + np.array([0, 20])[: seed % 3]) % 64
    }
    prior = sl.ShapeModel().fit(sl.datasets.simulate_callosa(8, 64)) if seed % 2 else None
    try:
        outline = sl.segment(image, CALLOSUM, prior=prior, pins=pins, smoothness=rng.choice([0, 1]))
    except ValueError as error:
        assert "cross itself" in str(error) and len(pins) == 2
        return
    z = plain.complex_of(outline)
    assert crossings(z, np.roll(z, 1)) == 0
    assert all((outline[j] == place).all() for j, place in pins.items())


@pytest.mark.parametrize(
    "image",
    [
        DISC,
        -DISC,
        DISC > 0.5,
        (255 * DISC).astype(np.uint8),
        (6e4 - 6e4 * DISC).astype(np.uint16),
        1e-30 * DISC,
        np.dstack([DISC, 1 - DISC, 0 * DISC]),
    ],
)
@pytest.mark.parametrize("way", [1, -1])
def test_a_disc_in_any_type_and_polarity(image, way):
    z = plain.complex_of(sl.segment(image, RING[::way])) - (52 + 48j)
    assert_allclose(abs(z), 22, atol=0.7)
    assert abs(np.angle(z / (plain.complex_of(RING[::way]) - (50 + 50j)))).max() < 0.15


def test_the_image_beyond_the_template_is_never_read():
    wide = np.pad(DISC, ((0, 900), (0, 900)), constant_values=np.nan)
    assert_allclose(sl.segment(wide, RING), sl.segment(DISC, RING), atol=1e-6)


def test_a_template_may_touch_the_border():
    outline = sl.segment(DISC[:, 30:], RING - [30, 0])
    assert dice(mask(outline, (100, 70)), DISC[:, 30:] > 0.5) > 0.96


def test_a_blank_image_leaves_the_template():
    assert_allclose(sl.segment(0 * DISC, RING), RING)


def test_defaults_work_on_the_brain_and_on_radiographs(radiographs, vertebra):
    slices = sl.datasets.brain_slices()
    assert (
        dice(mask(sl.segment(slices.mni, CALLOSUM + [2, -2]), (165, 200)), mask(CALLOSUM, (165, 200))) > 0.92
    )
    inside = slices.colin[mask(sl.segment(slices.colin, CALLOSUM), (165, 200))]
    assert np.mean(inside > 0.75 * np.median(inside)) > 0.9 and len(inside) > 500
    assert (
        np.mean(
            [dice(mask(sl.segment(i, vertebra)), mask(t)) for i, t in zip(radiographs.images, radiographs)]
        )
        > 0.96
    )


def test_a_learnt_boundary_follows_its_masks(radiographs, vertebra):
    masks = [
        mask((t - t.mean(axis=0)) * 1.15 + t.mean(axis=0)) for t in radiographs
    ]  # not on the strongest edge
    boundary = sl.BoundaryModel().fit(radiographs.images[:8], masks[:8])
    learnt, default = (
        np.mean(
            [dice(mask(sl.segment(i, vertebra, b)), t) for i, t in zip(radiographs.images[8:], masks[8:])]
        )
        for b in (boundary, None)
    )
    assert learnt > 0.95 > 0.9 > default


def test_the_prior_halves_the_error_on_an_erased_quarter():
    callosa, errors = sl.datasets.simulate_callosa(48, 64, 7), []
    prior = sl.ShapeModel().fit(callosa[8:])
    for i in range(8):
        truth, arc = 2 * (callosa[i] - callosa[i].mean(axis=0)) + 100, (8 * i + np.arange(16)) % 64
        image = gaussian_filter(1.0 * mask(truth, (200, 200)), 1)
        near = (
            cKDTree(sl.resample(truth[arc], 99, closed=False)).query(np.dstack(np.mgrid[:200, :200][::-1]))[0]
            < 7
        )
        image = np.where(near, gaussian_filter(image, 14), image)
        template, edge = sl.kendall.superimpose(prior.mean_, truth) + 1.5, cKDTree(sl.resample(truth, 2000))
        errors.append(
            [edge.query(sl.segment(image, template, prior=p)[arc])[0].mean() for p in (prior, None)]
        )
    assert np.divide(*np.mean(errors, axis=0)) < 0.5


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"template": RING + 60}, "off the image"),
        ({"template": RING[[0, 20, 10, 30]]}, "crosses itself"),
        ({"template": RING[[*range(40), 0]]}, "repeats"),
        ({"image": np.where((ROWS == 50) & (COLUMNS == 51), np.nan, DISC)}, "NaN.*column 51, row 50"),
        ({"image": np.zeros((100, 100, 30))}, "3-D"),
        ({"pins": {0: (5, 5)}}, "pin 0 is out of reach"),
        ({"pins": {40: (50, 50)}}, "numbered"),
        ({"pins": {0: (np.nan, 5)}}, "finite"),
        ({"reach": 0}, "reach"),
        ({"boundary": "edges"}, "BoundaryModel"),
        ({"prior": sl.ShapeModel()}, "not fitted"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        sl.segment(**{"image": DISC, "template": RING} | changes)


def test_nothing_is_changed():
    image, template = DISC.copy(), RING.copy()
    sl.segment(image, template, pins={0: (73, 50)})
    assert_array_equal(image, DISC)
    assert_array_equal(template, RING)


def rings(*steps):
    """Flat rings about the template's centre: each a radius, and the level beyond it. The inside is 1."""
    radii, levels = np.transpose(steps)
    return gaussian_filter(
        np.append(1, levels)[np.searchsorted(radii, np.hypot(COLUMNS - 50, ROWS - 50))], 0.5
    )


def radius(outline):
    return np.abs(plain.complex_of(outline) - (50 + 50j)).mean()


def test_of_two_like_edges_the_first_from_the_inside_is_taken():
    assert radius(sl.segment(rings((16, 0.6), (21, 0.2)), RING)) == pytest.approx(16, abs=0.7)


def test_a_thin_dark_rim_wins_over_a_plain_edge_inside_it():
    assert radius(sl.segment(rings((16, 0.7), (21, 0.4), (24, 0.7)), RING)) == pytest.approx(21, abs=1)


def test_a_template_further_off_than_its_reach_is_brought_home():
    outline = sl.segment(DISC, RING + [-11, -2])
    assert_allclose(np.abs(plain.complex_of(outline) - (52 + 48j)), 22, atol=0.7)
