import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.spatial import cKDTree

import shapelab as sl

MICE = sl.datasets.mouse_vertebrae()[:12]
ROWS, COLUMNS = np.indices((80, 120))
ELLIPSE = np.hypot((COLUMNS - 40) / 30, (ROWS - 40) / 15) < 1


def along(points, outline):
    """How far each point is from a closed outline, and at which of 20,000 steps round it."""
    return cKDTree(sl.resample(outline, 20_000)).query(points)


@given(st.integers(0, 2**31))
def test_points_stay_on_their_outline_and_in_order(seed):
    brains = 3 * sl.datasets.cortical_outlines().points[:2, ::10]
    noisy = brains[0] + np.random.default_rng(seed).normal(0, 2, (50, 2))
    gaps, steps = along(sl.slide(noisy, to=brains[1]), noisy)
    assert gaps.max() < 0.05
    assert np.sum(np.diff(steps, append=steps[0]) < -20) == 1


def test_uneven_spacing_on_one_curve_is_undone():
    dense, turns = sl.resample(sl.datasets.callosum(64), 6400), np.arange(128) / 128
    even = dense[::50]
    uneven = dense[(6400 * (turns + 0.02 * np.sin(2 * np.pi * turns))).astype(int)]
    assert sl.distance(sl.slide(uneven, to=even), even) < sl.distance(uneven, even) / 20


def test_pose_and_start_do_not_matter():
    callosa = sl.datasets.simulate_callosa(10, 64)
    z = callosa.points @ [1, 1j]
    moved = sl.Shapes(np.roll(z, 17, axis=1)[:, ::-1] * 3j + 5, free_start=True)
    slid = sl.slide(callosa.replace(free_start=True), to=callosa[0])
    assert sl.distance(sl.slide(moved, to=callosa[0]), slid).max() < 0.01


def test_only_points_inside_curves_move():
    sample = MICE.replace(closed=False, curves=[list(range(5, 21)), list(range(20, 31))])
    slid = sl.slide(sample)
    fixed = np.r_[:6, 20, 30:60]
    assert_array_equal(slid.points[:, fixed], sample.points[:, fixed])
    assert slid.curves == sample.curves and not np.allclose(slid, sample)
    assert max(along(after, before)[0].max() for after, before in zip(slid, sample)) < 0.05


def test_a_rough_template_does_no_harm():
    assert sl.distance(sl.slide(MICE, to=MICE[0]), MICE[0]).max() < 1.5 * sl.distance(MICE, MICE[0]).max()


def test_a_specimen_does_not_depend_on_its_company():
    assert_allclose(sl.slide(MICE, to=MICE[0])[3], sl.slide(MICE[3], to=MICE[0]), atol=1e-8)


def test_landmarks_need_curves():
    with pytest.raises(ValueError, match="no curves"):
        sl.slide(sl.datasets.mosquito_wings())
    with pytest.raises(ValueError, match="from 0 to 59"):
        MICE.replace(curves=[[59, 60]])


def test_curves_follow_their_points_and_are_drawn():
    sample = MICE.replace(closed=False, curves=[[2, 3, 4], [10, 11]])
    assert sample[:, 3:10].curves == [[0, 1]]
    collections = sl.plot.gallery(sample[:1]).collections
    assert [len(line) for c in collections if hasattr(c, "get_segments") for line in c.get_segments()] == [
        3,
        2,
    ]


def test_trace_is_what_the_reader_does(tmp_path):
    Image.fromarray(ELLIPSE).save(tmp_path / "mask.png")
    traced = sl.trace([ELLIPSE])
    assert_allclose(traced, sl.read_outlines(tmp_path / "mask.png", n_points=128))
    assert_allclose(np.hypot(*((traced[0] - 40) / [30, 15]).T), 1, atol=0.04)


def test_two_objects_need_a_choice():
    two = ELLIPSE | (np.hypot(COLUMNS - 100, ROWS - 40) < 12)
    with pytest.raises(ValueError, match="mask 1: the mask holds 2 objects"):
        sl.trace([ELLIPSE, two])
    assert_allclose(sl.trace([two], objects="largest"), sl.trace([ELLIPSE]))
    assert sl.trace([ELLIPSE, two], objects="all").meta["mask"].tolist() == [0, 1, 1]


def test_an_outline_that_runs_the_other_way_is_turned_round():
    callosum = sl.datasets.callosum(64)
    assert sl.distance(sl.slide(callosum[::-1], to=callosum), callosum) < 0.01


def test_files_of_one_name_get_their_folders_in_their_ids(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        Image.fromarray(ELLIPSE).save(tmp_path / folder / "mask.png")
    assert sl.trace(sorted(tmp_path.glob("*/mask.png"))).ids.tolist() == ["a/mask", "b/mask"]


def lost(before, after):
    """How far a point of each outline is from its slid one, at most, in radii."""
    return np.array([along(a, b)[0].max() / np.sqrt(a.var(axis=0).sum()) for a, b in zip(before, after)])


@pytest.mark.filterwarnings("ignore:many of these outlines")
@pytest.mark.parametrize("first", range(0, 1300, 160))
def test_no_silhouette_loses_a_part(silhouettes, first):
    kind = silhouettes[first : first + 20]
    assert lost(kind, sl.slide(kind)).max() < 0.1


def test_a_narrow_cleft_is_kept_and_found():
    z = sl.resample(sl.align(sl.datasets.simulate_vertebrae(30)).points, 1024) @ [1, 1j]
    cleft = np.maximum(1 - np.abs(np.arange(1024) - 128) / 8, 0)
    z[15:] -= 0.7 * z[15:, [128]] * cleft
    sample = sl.Shapes(sl.resample(z, 64), meta={"cleft": np.arange(30) >= 15}, closed=True)
    slid = sl.slide(sample)
    assert (
        lost(sample, slid).max() < 0.07 and sl.anova(slid, "cleft", random_state=0).loc["cleft", "p"] < 0.02
    )


def test_no_gap_grows_past_twice_the_templates():
    circle = np.exp(2j * np.pi * np.arange(64) / 64)
    keyhole = sl.resample(np.r_[circle[1:], 0.2 - 0.1j, 0.2 + 0.1j], 640)
    slid = sl.slide(keyhole, to=circle)
    assert np.sum(np.hypot(*slid.T) < 0.9) >= 6 and lost([keyhole], [slid]) < 0.07


def test_the_result_passes_through_its_pins():
    fine = sl.resample(MICE[0], 240)
    slid = sl.slide(fine, to=MICE[1], pins=[0, 100, 101, 239])
    assert cKDTree(slid).query(fine[[0, 100, 101, 239]])[0].max() < 1e-9
    with pytest.raises(ValueError, match="pin"):
        sl.slide(fine, pins=[240])


def test_geomorphs_rows_slide_as_the_curves_that_they_spell():
    rows = [[j - 1, j, j + 1] for j in [*range(6, 20), *range(21, 30)]]
    curves = [list(range(5, 21)), list(range(20, 31))]
    assert_allclose(*(sl.slide(MICE.replace(closed=False, curves=c)) for c in (np.array(rows), curves)))
    loop = MICE.replace(closed=False, curves=[[(j - 1) % 60, j, (j + 1) % 60] for j in range(60)])
    assert sl.distance(sl.slide(loop), sl.slide(MICE)).mean() < sl.distance(MICE, sl.slide(MICE)).mean() / 2
    with pytest.raises(ValueError, match="no curves"):
        sl.slide(MICE.replace(curves=[[0, 1], [1, 2]]))


def test_memory_grows_in_proportion_to_the_points():
    fine = sl.resample(MICE[:2], 6000)
    tracemalloc.start()
    sl.slide(fine)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # one matrix of all the points would take 576 MB
