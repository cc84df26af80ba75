import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

import shapelab as sl


@pytest.mark.parametrize("cost", ["entropy", "discriminant"])
def test_it_is_no_worse_than_shrinkage_lda(mice, cost):
    lda = make_pipeline(sl.ShapeEmbedding(), LinearDiscriminantAnalysis("lsqr", "auto"))
    folds = KFold(10, shuffle=True, random_state=0)
    ours, theirs = (
        cross_val_score(e, mice, mice.meta["group"], cv=folds).mean()
        for e in (sl.ShapeClassifier(cost=cost), lda)
    )
    assert ours > theirs - 0.03


@pytest.mark.filterwarnings("ignore:many of these outlines")
@pytest.mark.parametrize("task", ["mice", "shuffled", "cortical", "free starts"])
def test_confidence_is_accuracy_and_log_loss_is_no_worse_than_guessing(task, mice, silhouettes, rng):
    brains, pair = sl.datasets.cortical_outlines()[:, ::10], silhouettes[np.r_[200:210, 220:230]]
    x, y = {
        "mice": (mice[:, ::2], mice.meta["group"]),
        "shuffled": (mice[:, ::2], rng.permutation(mice.meta["group"])),
        "cortical": (brains, brains.meta["group"]),
        "free starts": (pair, pair.meta["label"]),
    }[task]
    y, folds = np.unique(y, return_inverse=True)[1], StratifiedKFold(5, shuffle=True, random_state=1)
    p = cross_val_predict(sl.ShapeClassifier(), x, y, cv=folds, method="predict_proba")
    assert abs(p.max(axis=1).mean() - np.mean(p.argmax(axis=1) == y)) < 0.1
    assert log_loss(y, p) < log_loss(y, np.tile(np.bincount(y) / len(y), (len(y), 1))) + 0.03


def test_classes_that_differ_only_in_spread_get_their_own_covariances(wings, rng):
    y = np.arange(800) % 2
    x = wings[0][:5] + np.where(y, 0.006, 0.002)[:, None, None] * rng.normal(size=(800, 5, 2))
    classifier = sl.ShapeClassifier().fit(x[:400], y[:400])
    assert classifier.score(x[400:], y[400:]) > 0.9
    assert sum(weight for name, weight in classifier.sharing_.items() if name.startswith("own")) > 0.99


def test_repeats_do_not_make_shuffled_labels_look_predictable(mice, rng):
    x, y = np.repeat(mice.points[:30], 3, axis=0), np.repeat(np.arange(30) % 2, 3)
    classifier = sl.ShapeClassifier().fit(x + rng.normal(0, 0.3, x.shape), y)
    assert classifier.predict_proba(mice.points[30:]).max(axis=1).mean() < 0.6


def test_neither_pose_nor_order_matters(mice, rng):
    x, y, order = mice.points[::2, ::3], mice.meta["group"].to_numpy()[::2], rng.permutation(38)
    one, other = (
        sl.ShapeClassifier().fit(x, y),
        sl.ShapeClassifier().fit(plain.posed(x, rng)[order], y[order]),
    )
    assert_allclose(one.predict_proba(mice[1::2, ::3]), other.predict_proba(mice[1::2, ::3]), atol=1e-4)


@pytest.mark.parametrize("labels", [list("aaaab"), list("abcde"), list("aaaaa")])
def test_classes_of_one(mice, labels):
    classifier = sl.ShapeClassifier().fit(mice[::16], labels)
    assert_allclose(classifier.predict_proba(mice).sum(axis=1), 1)
    assert classifier.predict_proba(mice[64])[-1] >= classifier.priors_[-1]
    assert labels[:2] == ["a", "a"] or classifier.predict(mice[64]) == labels[-1]


def test_a_missing_class_names_the_specimen(mice):
    with pytest.raises(ValueError, match="mouse1"):
        sl.ShapeClassifier().fit(mice[:3], [0, np.nan, 1])


def test_the_discriminant_basis_splits_where_the_classes_differ(rng):
    """Each class carries its own ripple. The two ripples lie in one node of the tree until its last level."""
    turns, y = 2 * np.pi * np.arange(64) / 64, np.arange(80) % 2
    ripples = np.cos(np.where(y, 22, 18)[:, None] * turns + rng.uniform(0, 7, (80, 1)))
    z = (
        2 * np.cos(turns)
        + 1j * (np.sin(turns) + 0.02 * ripples)
        + 0.002 * rng.normal(size=(80, 64, 2)) @ [1, 1j]
    )
    nodes = sl.ShapeClassifier(cost="discriminant", levels=3).fit(z, y).nodes_
    energies = [np.sum(sl.packets.analyse(ripples[y == c], nodes) ** 2, axis=0) for c in (0, 1)]
    first, second = (max(nodes, key=lambda node: own[sl.packets.span(node, 64)].sum()) for own in energies)
    assert first != second


@pytest.mark.filterwarnings("ignore:many of these outlines")
def test_it_keeps_up_with_shrinkage_lda_on_classes_that_lie_far_apart(silhouettes):
    sample = sl.correspond(silhouettes[(np.arange(1300) // 20) % 4 == 1]).replace(free_start=False)
    lda = make_pipeline(sl.ShapeEmbedding(), LinearDiscriminantAnalysis("lsqr", "auto"))
    ours, theirs = (
        cross_val_score(e, sample, sample.meta["label"], cv=3).mean() for e in (sl.ShapeClassifier(), lda)
    )
    assert ours > theirs - 0.015
