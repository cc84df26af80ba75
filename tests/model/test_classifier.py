import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import KFold, cross_val_score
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


@pytest.mark.parametrize("labels", [list("aaaab"), list("abcde")])
def test_classes_of_one(mice, labels):
    classifier = sl.ShapeClassifier().fit(mice[::16], labels)
    assert_allclose(classifier.predict_proba(mice).sum(axis=1), 1)
    assert classifier.predict(mice[64]) == labels[-1]


def test_a_missing_class_names_the_specimen(mice):
    with pytest.raises(ValueError, match="mouse1"):
        sl.ShapeClassifier().fit(mice[:3], [0, np.nan, 1])
