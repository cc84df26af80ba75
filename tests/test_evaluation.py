import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import average_precision_score

import shapelab as sl
from shapelab import evaluation


def test_grade_curves_by_hand():
    curves = evaluation.grade_curves([3, 0], [[3, 5, 1], [0, 0, 3]])
    assert_allclose(curves, [[1.5, 0, 0], [2, 0.5, 0], [2, 5 / 6, 1 / 3]])


def test_mad_is_the_worst_point():
    assert evaluation.mad([(0, 0), (1, 0), (0, 1)], [(0, 0), (4, 4), (0, 2)]) == 5


def test_specificity_equals_brute_force(wings):
    model = sl.ShapeModel("pca", None).fit(wings[:20])
    draws, aligned = sl.align(model.sample(50, 0), model.mean_), sl.align(wings.points, model.mean_)
    nearest = np.linalg.norm(draws[:, None] - aligned, axis=-1).max(axis=-1).min(axis=1)
    length = np.ptp(np.linalg.svd(model.mean_)[0][:, 0]) * np.linalg.norm(model.mean_, 2)
    assert_allclose(evaluation.specificity(model, wings, 50), 100 * nearest / length)


def test_more_freedom_generalises_better_and_more_shapes_score_higher(mice):
    models = {
        "pca": sl.ShapeModel("pca", None),
        "best": sl.ShapeModel("best", None),
        "proper": sl.ShapeModel(),
    }
    table = evaluation.learning_curves(models, mice, [5, 25], n_draws=20).set_index(["model", "size"])
    assert (table.loc["best", "generalization"] < table.loc["pca", "generalization"]).all()
    assert (
        table.loc["proper", "log_density"].is_monotonic_increasing
        and table.loc["pca", "log_density"].isna().all()
    )


def test_held_out_shapes_score_lower_than_training_shapes(mice):
    assert evaluation.held_out_log_density(sl.ShapeModel(), mice[:20]).mean() < sl.ShapeModel().fit(
        mice[:20]
    ).score(mice[:20])


def test_a_specimens_repeats_are_held_out_together(mice):
    once, thrice = (np.repeat(mice.points[:10], copies, axis=0) for copies in (1, 3))
    scores = [evaluation.held_out_log_density(sl.ShapeModel(), x, folds=10) for x in (once, thrice)]
    assert_allclose(scores[1][::3], scores[0], atol=1e-3)


def test_retrieval_scores_equal_scikit_learns_and_chance_is_that_of_random_rankings(rng):
    labels = rng.choice(list("abc"), 30, p=[0.7, 0.2, 0.1])
    own = np.resize(labels, 6000)
    ranked = np.array([rng.permutation(labels) for _ in own])
    for k in 5, 30:
        table = evaluation.retrieval_scores(own, ranked[:, :k], labels)
        assert_allclose(table["score"], table["chance"], atol=0.01)
    theirs = [average_precision_score(row == label, -np.arange(30)) for label, row in zip(own[:50], ranked)]
    assert_allclose(
        evaluation.retrieval_scores(own[:50], ranked[:50], labels)["score"].iloc[1], np.mean(theirs)
    )
    with pytest.raises(ValueError, match="no shape has the label z"):
        evaluation.retrieval_scores("z", ranked[:1], labels)
