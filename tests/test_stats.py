from itertools import product

import numpy as np
import pandas as pd
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import shapelab as sl


@pytest.fixture(scope="module")
def brains():
    return sl.resample(sl.datasets.cortical_outlines(), 64)


def residual_ss(Y, *columns):
    X = np.column_stack([np.ones(len(Y)), *columns])
    return np.sum((Y - X @ np.linalg.lstsq(X, Y)[0]) ** 2)


@given(st.integers(0, 10**6))
def test_sums_of_squares_are_those_of_least_squares_in_unbalanced_designs(mice, seed):
    rng = np.random.default_rng(seed)
    sex, site = rng.choice(["f", "m"], 76, p=[0.7, 0.3]), rng.choice(["a", "b", "c"], 76, p=[0.5, 0.3, 0.2])
    shapes = mice.replace(meta={"sex": sex, "site": site})
    table = sl.anova(shapes, "sex * site + log_size", 9)
    Y, size = sl.align(mice).points.reshape(76, -1), np.log(sl.centroid_size(mice))
    a, b = pd.get_dummies(sex), pd.get_dummies(site)
    cells = pd.get_dummies(np.char.add(sex, site))
    full = residual_ss(Y, size, cells)
    right = {
        "log_size": residual_ss(Y, cells) - full,
        "sex": residual_ss(Y, size, b) - residual_ss(Y, size, a, b),
        "site": residual_ss(Y, size, a) - residual_ss(Y, size, a, b),
        "sex:site": residual_ss(Y, size, a, b) - full,
        "Residual": full,
        "Total": residual_ss(Y),
    }
    assert_allclose(table.loc[list(right), "ss"], list(right.values()), rtol=1e-8)
    assert list(table.loc[list(right), "df"]) == [1, 1, 2, cells.shape[1] - 4, 75 - cells.shape[1], 75]
    assert table.loc["site", "f"] == pytest.approx((right["site"] / 2) / (full / (75 - cells.shape[1])))


def tangent_rows(shapes):
    rows, mu = np.reshape(sl.align(shapes), (len(shapes), -1)), sl.mean_shape(shapes).ravel()
    return rows - np.outer(rows @ mu, mu)


def fitted_and_scores(Y, X, unit):
    """The last coefficient of least squares, and what each unit adds to its error."""
    inverse = np.linalg.pinv(X)
    residuals = (Y - X @ inverse @ Y) / np.sqrt(1 - np.diag(X @ inverse))[:, None]
    return inverse[-1] @ Y, (np.unique(unit)[:, None] == unit) @ (inverse[-1, :, None] * residuals)


@pytest.mark.parametrize("unit", [np.arange(10), np.array([0, 0, 1, 2, 3, 3, 4, 5, 6, 7])])
def test_p_values_are_those_of_trying_every_flip(mice, unit):
    sample = mice[26:36, ::6].replace(meta={"g": np.arange(10) >= 5})
    Y, size = tangent_rows(sample), np.log(sl.centroid_size(sample))
    flips = np.array(list(product([1, -1], repeat=unit.max() + 1)))[:, unit, None]

    X = np.column_stack([np.ones(10), size, sample.meta["g"]])
    E = Y - X[:, :2] @ np.linalg.lstsq(X[:, :2], Y)[0]
    ratios = [np.sum(d**2) / np.sum(a**2) for d, a in (fitted_and_scores(s * E, X, unit) for s in flips)]
    p = sl.anova(sample, "log_size + g", 40_000, 0, unit=unit).loc["g", "p"]
    assert p == pytest.approx(np.mean(np.array(ratios) >= ratios[0] - 1e-9), abs=0.01)

    def t_squared(Y):
        d, a = fitted_and_scores(Y, X[:, ::2], unit)
        return [dj @ np.linalg.solve(aj.T @ aj, dj) for dj, aj in zip(d.reshape(-1, 2), np.hsplit(a, 10))]

    local = np.array([t_squared(s * (Y - Y.mean(axis=0))) for s in flips])
    table = sl.local_differences(sample, "g", 40_000, 0, unit=unit)
    assert_allclose(table["statistic"], local[0], rtol=1e-5)
    assert_allclose(
        table[["dx", "dy"]].to_numpy().ravel(), Y[5:].mean(axis=0) - Y[:5].mean(axis=0), atol=1e-12
    )
    assert_allclose(table["p"], np.mean(local.max(axis=1)[:, None] >= local[0] - 1e-7, axis=0), atol=0.01)


def test_shuffled_labels_are_rejected_one_time_in_twenty(mice, rng):
    rejected = []
    for _ in range(300):
        shapes = mice.replace(meta=mice.meta.assign(toss=rng.permutation(76) < 25))
        whole = sl.anova(shapes, "group * toss", 39, rng)["p"][["toss", "group:toss"]]
        local = [
            sl.local_differences(shapes, "toss", 39, rng, basis=basis)["p"].min()
            for basis in ("points", "best")
        ]
        rejected.append(np.array([*whole, *local]) <= 0.05)
    assert_allclose(np.mean(rejected, axis=0), 0.05, atol=0.035)


def test_results_ignore_pose_the_order_of_terms_and_free_starts(brains, rng):
    table = sl.anova(brains, "age + sex", random_state=0)
    posed = brains.replace(points=plain.posed(brains.points, rng))
    assert_allclose(sl.anova(posed, "shape ~ sex + age").loc[table.index, "ss"], table["ss"])
    fixed, free = (
        brains.replace(free_start=True),
        brains.replace(points=plain.retraced(brains.points, rng), free_start=True),
    )
    assert_allclose(sl.anova(free, "age")["ss"], sl.anova(fixed, "age")["ss"], rtol=1e-3)


@pytest.mark.parametrize("basis", ["points", "wavelet", "best"])
def test_a_bump_is_found_at_its_place(brains, basis):
    aligned, bumped = sl.align(brains), np.arange(68) % 2 == 1
    aligned.points[bumped, 20:23] *= 1.05
    table = sl.local_differences(aligned, bumped, random_state=0, basis=basis)
    best = table.loc[table["statistic"].idxmax()]
    assert best["p"] == 0.001 and abs(best.get("place", best.name) - 21) <= max(best.get("reach", 0), 1)
    by_point = sl.local_differences(aligned, bumped, 1)
    assert np.sum(table[["dx", "dy"]].to_numpy() ** 2) == pytest.approx(
        np.sum(by_point[["dx", "dy"]].to_numpy() ** 2)
    )


def test_numbers_that_may_be_names_must_be_told_apart(mice):
    shapes = mice.replace(meta={"cage": np.arange(76) % 10 + 1, "text": (np.arange(76) % 10).astype(str)})
    with pytest.raises(ValueError, match=r"C\(cage\) for groups, or I\(cage\)"):
        sl.anova(shapes, "cage")
    assert [sl.anova(shapes, term, 9)["df"].iloc[0] for term in ("C(cage)", "I(cage)", "text")] == [9, 1, 9]


def test_nested_groups_are_refused_and_separate_slopes_are_not(mice):
    shapes = mice.replace(
        meta=mice.meta.assign(cage=100 * pd.factorize(mice.meta["group"])[0] + np.arange(76) // 4)
    )
    for formula in "group / C(cage)", "group + C(cage)", "group + group:C(cage)":
        with pytest.raises(ValueError, match="unit="):
            sl.anova(shapes, formula)
    assert list(sl.anova(shapes, "group / log_size", 9)["df"][:2]) == [2, 3]


def test_a_formula_means_what_it_says(brains):
    age = brains.meta["age"]
    shapes = brains.replace(
        meta={"age": age, "square": age**2, "body mass": age, "mass": age.where(age > 30)}
    )
    assert_allclose(*(sl.anova(shapes, formula, 9, 0) for formula in ("I(age^2)", "square")))
    assert_allclose(*(sl.anova(shapes, formula, 9, 0) for formula in ("`body mass`", "I(`body mass`)")))
    with pytest.raises(ValueError, match="only shape can be tested"):
        sl.anova(shapes, "log_size ~ age")
    with pytest.raises(ValueError, match="'n.d.' for"):
        sl.anova(brains.replace(meta={"age": ["n.d.", *age[1:]]}), "age")


@pytest.mark.parametrize(
    "formula, message",
    [
        ("group + line", "'group' is confounded with 'line'"),
        ("site", "'site' does not vary"),
        ("mass", "'mass' is missing for 'mouse3'"),
        ("sex", "'sex' is missing for 'mouse5'"),
        ("log(day)", "missing for 'mouse0'"),
        ("C(day)", "exactly"),
        ("length", "measurements as text"),
        ("grup", "grup.*'group'"),
        ("group +", "cannot be read"),
        ("1", "no term"),
    ],
)
def test_what_cannot_be_tested_is_named(mice, formula, message):
    day = np.arange(76)
    meta = {
        "line": mice.meta["group"],
        "site": "bog",
        "day": day,
        "length": (day / 7).astype(str),
        "mass": np.where(day == 3, np.nan, day),
    }
    shapes = mice.replace(
        meta=mice.meta.assign(**meta, sex=np.where(day == 5, "NA", np.where(day % 2, "f", "m")))
    )
    with pytest.raises(ValueError, match=message):
        sl.anova(shapes, formula)


def test_size_cannot_be_tested_once_it_is_gone(mice):
    aligned = sl.align(mice)
    tangent = aligned.points * np.sum(aligned.points * sl.mean_shape(mice), axis=(1, 2))[:, None, None]
    for points in aligned.points, aligned.points.round(4) * 100, tangent:
        with pytest.raises(ValueError, match="all sizes are equal"):
            sl.anova(mice.replace(points=points), "log_size")
    kept = aligned.replace(meta={"log_size": np.log(sl.centroid_size(mice))})
    assert_allclose(sl.anova(kept, "log_size")["ss"], sl.anova(mice, "log_size")["ss"])


def test_there_must_be_two_groups(mice, wings):
    with pytest.raises(ValueError, match="two groups.*control: 30"):
        sl.local_differences(mice, "group")
    with pytest.raises(ValueError, match="missing for 'mouse0'"):
        sl.local_differences(mice[:5], [None, "a", "a", "b", "b"])
    with pytest.raises(ValueError, match="closed outlines"):
        sl.local_differences(wings, np.arange(127) % 2, basis="best")


def test_covariates_as_people_keep_them(mice):
    day, line = np.arange(76), mice.meta["group"]
    untidy = {
        "C": day,
        "line": line + np.where(day % 2, " ", ""),
        "date": pd.date_range("2020", periods=76).date,
    }
    table = sl.anova(mice.replace(meta=untidy), "C(line) + date + scale(log_size)", 9)
    right = sl.anova(mice.replace(meta={"line": line, "day": day}), "line + day + log_size", 9)
    assert_allclose(table[["df", "ss"]], right[["df", "ss"]])


def test_labels_that_are_indexed_by_id_are_matched(mice):
    bred = mice[30:]
    shuffled = bred.meta.set_index(bred.ids)["group"].sample(frac=1, random_state=0)
    assert_allclose(sl.local_differences(bred, shuffled, 9, 0), sl.local_differences(bred, "group", 9, 0))


@pytest.mark.parametrize(
    "sizes, spread, copies", [((10, 50), 2, 1), ((10, 50), 0.5, 1), ((200, 200), 3, 1), ((15, 15), 1, 3)]
)
def test_equal_means_are_said_to_differ_one_time_in_twenty(wings, sizes, spread, copies, rng):
    aligned, rejected = sl.align(wings).points, []
    unit = np.repeat(np.arange(sum(sizes)), copies)
    g, mean = unit >= sizes[0], aligned.mean(axis=0)
    for _ in range(300):
        deviations = rng.choice(aligned - mean, sum(sizes))[unit] + rng.normal(0, 0.002, (len(unit), 18, 2))
        shapes = sl.Shapes(
            mean + np.where(g, 1, spread)[:, None, None] * deviations, meta={"g": g, "unit": unit}
        )
        whole, local = (
            test(shapes, "g", 39, rng, unit="unit")["p"].min() for test in (sl.anova, sl.local_differences)
        )
        rejected.append([whole <= 0.05, local <= 0.05])
    assert_allclose(np.mean(rejected, axis=0), 0.05, atol=0.035)


def test_pairs_within_units_show_a_difference_that_is_small_beside_the_units(mice, rng):
    left = sl.align(mice).points[:30] + rng.normal(0, 0.001, (30, 60, 2))
    right = sl.align(mice).points[:30] + 0.05 * (sl.align(mice)[60] - sl.mean_shape(mice))
    shapes = sl.Shapes([*left, *right], meta={"right": np.arange(60) >= 30, "mouse": np.arange(60) % 30})
    assert sl.anova(shapes, "right", 99, 0, unit="mouse").loc["right", "p"] == 0.01
    assert sl.anova(shapes, "right + C(mouse)", 99, 0).loc["right", "p"] == 0.01
    assert sl.anova(shapes, "right", 99, 0, unit=range(60)).loc["right", "p"] > 0.5


def test_near_copies_and_too_few_units_stop_a_test(mice):
    for test in sl.anova, sl.local_differences:
        with pytest.raises(ValueError, match="'mouse40', 'mouse40' are near copies.*unit="):
            test(mice[[*range(30, 76), 40]], "group")
        with pytest.raises(ValueError, match="too few units"):
            test(mice[30:], "group", unit="group")


def test_bundles_of_units_keep_the_level_and_find_a_real_effect(rng):
    shapes = sl.datasets.simulate_vertebrae(3000)[:, ::4]
    tables = [
        sl.anova(
            shapes.replace(meta=shapes.meta.assign(toss=rng.random(3000) < 0.1)), "I(grade) + toss", 39, rng
        )
        for _ in range(40)
    ]
    p = np.array([table["p"][:2] for table in tables])
    assert p[:, 0].max() == 1 / 40 and 0.35 < p[:, 1].mean() < 0.65


def test_the_order_of_the_sample_changes_no_p_value(brains, rng):
    for test in sl.anova, sl.local_differences:
        assert_allclose(*(test(x, "sex", 99, 0) for x in (brains, brains[rng.permutation(68)])), atol=1e-9)


@pytest.mark.parametrize("sites", [1, 2, 3])
def test_a_group_of_a_few_large_units_is_refused(mice, sites, rng):
    unit = np.r_[np.repeat(range(sites), 10), sites : sites + 20]
    shapes = sl.Shapes(mice.points[unit] + rng.normal(0, 1, (len(unit), 60, 2)), unit, {"g": unit < sites})
    for test in sl.anova, sl.local_differences:
        with pytest.raises(ValueError, match="too few units.*`average`"):
            test(shapes, "g", unit="id")
    assert sl.anova(sl.average(shapes, "id"), "g", 99, 0).loc["g", "p"] > 0.05
