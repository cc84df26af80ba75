"""What is learnt must not hang on the network's seed, which also stands in for the rounding of other processors."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
from skimage.draw import polygon2mask

import shapelab as sl

CHAPTER = Path(__file__).parents[2] / "notebooks/07_segmentation.py"


@pytest.mark.parametrize("seed", range(1, 6))
def test_chapter_7_asserts_and_prints_the_same_under_any_seed(seed, monkeypatch, capsys):
    monkeypatch.setattr(sl.BoundaryModel.__init__, "__defaults__", (seed,))
    monkeypatch.setattr(sl.Segmenter.__init__, "__defaults__", (64, seed, False))
    monkeypatch.setattr(plt, "show", plt.close)
    names = runpy.run_path(str(CHAPTER))
    assert names["boundary"].random_state == names["segmenter"].random_state == seed
    assert names["by_learning"].min() > 0.95
    outputs = [
        output
        for cell in nbformat.read(CHAPTER.with_suffix(".ipynb"), 4).cells
        for output in cell.get("outputs", [])
    ]
    assert capsys.readouterr().out.startswith("".join(output.get("text", "") for output in outputs))


def test_a_template_that_is_too_large_does_not_turn_the_background_into_the_object():
    films = sl.datasets.simulate_radiographs(30, random_state=8)
    masks = [polygon2mask((128, 128), points[:, ::-1]) for points in films]
    boundary = sl.BoundaryModel().fit(films.images[:20], masks[:20])
    for truth, image, mask in zip(sl.resample(films, 64)[20:], films.images[20:], masks[20:]):
        template = truth.mean(axis=0) + 1.35 * (truth - truth.mean(axis=0))
        found = polygon2mask(mask.shape, sl.segment(image, template, boundary)[:, ::-1])
        assert 2 * np.sum(found & mask) / (found.sum() + mask.sum()) > 0.95
