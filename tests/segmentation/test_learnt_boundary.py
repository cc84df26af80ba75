"""Chapter 7's radiographs. Other seeds of the network stand in for the rounding of other processors."""

import numpy as np
import pytest
from skimage.draw import polygon2mask

import shapelab as sl

FILMS = sl.datasets.simulate_radiographs(121)
MASKS = [polygon2mask((128, 128), points[:, ::-1]) for points in FILMS]
VERTEBRA = sl.resample(180 * sl.mean_shape(FILMS[:20]) + 64, 64)


def dice(outline, mask):
    found = polygon2mask(mask.shape, outline[:, ::-1])
    return 2 * np.sum(found & mask) / (found.sum() + mask.sum())


@pytest.fixture(scope="module", params=range(5))
def boundary(request):
    return sl.BoundaryModel(request.param).fit(FILMS.images[:20], MASKS[:20])


def test_no_radiograph_is_lost(boundary):
    scores = [dice(sl.segment(FILMS.images[i], VERTEBRA, boundary), MASKS[i]) for i in range(20, 120)]
    assert min(scores) > 0.95


def test_a_template_that_is_too_large_does_not_turn_the_background_into_the_object(boundary):
    for i in range(20, 25):
        truth = sl.resample(FILMS[i], 64)
        template = truth.mean(axis=0) + 1.3 * (truth - truth.mean(axis=0))
        assert dice(sl.segment(FILMS.images[i], template, boundary), MASKS[i]) > 0.95
