from itertools import combinations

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


def test_p_values_are_those_of_trying_every_split(mice):
    sample, labels = mice[26:34], np.arange(8) >= 4
    Y = sl.align(sample).points

    def statistics(second):
        second = np.isin(range(8), second)
        d = Y[second].mean(axis=0) - Y[~second].mean(axis=0)
        pooled = [(np.cov(Y[second, j].T) + np.cov(Y[~second, j].T)) / 2 for j in range(60)]
        return np.sum(d**2), np.array([2 * d[j] @ np.linalg.solve(pooled[j], d[j]) for j in range(60)]), d

    whole, local, difference = statistics(range(4, 8))
    splits = [statistics(second) for second in combinations(range(8), 4)]
    table = sl.local_differences(sample, labels, 20_000, 0)
    assert_allclose(table["statistic"], local, rtol=1e-5)
    assert_allclose(table[["dx", "dy"]], difference, atol=1e-12)
    assert_allclose(table["p"], np.mean([s[1].max() >= local - 1e-9 for s in splits], axis=0), atol=0.012)
    p = sl.anova(sample.replace(meta={"g": labels}), "g", 20_000, 0).loc["g", "p"]
    assert p == pytest.approx(np.mean([s[0] >= whole - 1e-12 for s in splits]), abs=0.012)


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


def test_nested_terms_and_numbers_as_groups(mice):
    shapes = mice.replace(
        meta=mice.meta.assign(cage=pd.factorize(mice.meta["group"])[0] * 2 + np.arange(76) % 2)
    )
    assert list(sl.anova(shapes, "group / C(cage)", 9)["df"]) == [2, 3, 70, 75]
    assert list(sl.anova(shapes, "cage", 9)["df"]) == [1, 74, 75]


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


def test_a_small_group_that_only_varies_more_is_seldom_said_to_differ(mice, rng):
    small, mean = np.arange(75) < 15, sl.mean_shape(mice[:, ::10])
    samples = [
        mean + rng.normal(size=(75, 6, 2)) * np.where(small, 0.02, 0.01)[:, None, None] for _ in range(200)
    ]
    rate = np.mean([sl.local_differences(x, small, 99, rng)["p"].min() <= 0.05 for x in samples])
    assert rate < 0.13
