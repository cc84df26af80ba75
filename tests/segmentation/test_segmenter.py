import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scipy.ndimage import affine_transform, gaussian_filter
from scipy.spatial import cKDTree
from skimage.draw import polygon2mask
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import shapelab as sl

FILMS = sl.datasets.simulate_radiographs(60, random_state=3)
MASKS = [polygon2mask((128, 128), points[:, ::-1]) for points in FILMS]
NEW = slice(20, None)


@pytest.fixture(scope="module")
def segmenter():
    return sl.Segmenter().fit(FILMS.images[:20], MASKS[:20])


@pytest.fixture(scope="module")
def found(segmenter):
    return segmenter.predict(FILMS.images[NEW])


def gaps(points, outline):
    return cKDTree(sl.resample(outline, 2000)).query(points)[0]


def test_outlines_lie_on_the_simulated_truth(segmenter, found):
    assert max(gaps(ours, truth).mean() for ours, truth in zip(found, FILMS[NEW])) < 1
    assert segmenter.score(FILMS.images[20:25], MASKS[20:25]) > 0.98


def test_the_spur_is_kept(segmenter):
    films = sl.datasets.simulate_radiographs(150, random_state=4)
    spurred = films[films.meta["grade"] >= 4]
    tips = [gaps(truth[18], ours) for ours, truth in zip(segmenter.predict(spurred.images), spurred)]
    template = sl.resample(segmenter.template_, 34)
    plain = [gaps(truth[18], sl.segment(image, template)) for image, truth in zip(spurred.images, spurred)]
    assert np.mean(tips) < np.mean(plain) / 2


def test_images_find_their_own_masks(segmenter, found):
    archive = sl.slide(sl.trace(MASKS[NEW]), to=segmenter.template_)
    nearest = sl.ShapeIndex().fit(archive).query(found, k=1).indices[:, 0]
    assert np.mean(nearest == np.arange(40)) >= 0.9


def test_the_object_is_found_anywhere(segmenter, found):
    moved = segmenter.predict(np.pad(FILMS.images[20], ((150, 7), (31, 200)), mode="edge"))
    assert gaps(moved[0] - [31, 150], found[0]).mean() < 0.4


def test_images_without_the_object_are_the_least_confident(segmenter, found):
    noise = np.random.default_rng(0).normal(size=(128, 128))
    wrong = segmenter.predict([np.zeros((128, 128)), noise, sl.datasets.brain_slices().colin, noise[:9, :9]])
    assert 0 <= wrong.meta["confidence"].max() < found.meta["confidence"].min() <= 1


def test_files_give_what_arrays_do_and_stay_on_disk(segmenter, tmp_path):
    images = [np.uint8(255 * (film - film.min()) / np.ptp(film)) for film in FILMS.images[20:22]]
    for name, image in zip(["case2", "case10"], images):
        Image.fromarray(image).convert("RGB").save(tmp_path / f"{name}.png")
    read = segmenter.predict(tmp_path)
    assert read.ids.tolist() == ["case2", "case10"]
    assert_allclose(read, segmenter.predict(images), atol=1e-3)
    assert not isinstance(read.images[0], np.ndarray) and "<image" in read._repr_html_()
    (tmp_path / "case3.png").write_text("no image")
    with pytest.raises(ValueError, match="case3"):
        segmenter.predict(tmp_path)


def test_it_follows_scikit_learn(segmenter, found):
    assert_allclose(pickle.loads(pickle.dumps(segmenter)).predict(FILMS.images[20])[0], found[0], atol=1e-6)
    with pytest.raises(NotFittedError):
        clone(segmenter).predict(FILMS.images[20])


@pytest.mark.parametrize(
    ("masks", "message"),
    [
        (MASKS[:1], "a mask for each"),
        ([MASKS[0], MASKS[1][1:]], "mask 1: its shape"),
        ([MASKS[0], 0 * MASKS[1]], "mask 1: .*blank"),
    ],
)
def test_bad_masks_are_named(masks, message):
    with pytest.raises(ValueError, match=message):
        sl.Segmenter().fit(FILMS.images[:2], masks)


@pytest.mark.parametrize("wild", [1e9, -9999, -3e38])
def test_a_hot_pixel_or_no_data_changes_little(wild):
    image, template = sl.datasets.brain_slices().colin.astype(float), sl.datasets.callosum(64)
    clean = sl.segment(image, template)
    column, row = template.mean(axis=0).astype(int)
    image[row + 15, column] = image[: int(template[:, 1].min()) - 12] = wild
    assert gaps(sl.segment(image, template), clean).mean() < 0.3


def test_the_prior_does_not_overrule_a_clear_edge():
    usual = sl.datasets.simulate_vertebrae(200, 1)
    prior = sl.ShapeModel().fit(usual[usual.meta["grade"] == 0])
    truth = 180 * prior.mean_ + 64
    truth[3:8] += 4 * (truth[5] - 64) / np.linalg.norm(truth[5] - 64)  # a bulge that the prior has never seen
    outline = sl.segment(1.0 * polygon2mask((128, 128), truth[:, ::-1]), 180 * prior.mean_ + 64, prior=prior)
    assert gaps(outline[3:8], truth).max() < 1


def test_the_widget_opens_an_image_and_hands_back_its_outline(segmenter, found, tmp_path):
    widget = sl.widgets.SegmentationExplorer(FILMS.images[21], segmenter)
    Image.fromarray(np.float32(FILMS.images[20])).save(path := tmp_path / "new.tif")
    widget.handle([{"kind": "files", "name": "files", "value": ["new.tif"]}], [path.read_bytes()])
    assert not widget.error and widget.corrected.ids.tolist() == ["new"]
    assert np.linalg.norm(widget.corrected[0] - found[0], axis=1).mean() < 1
    widget.handle([{"kind": "files", "name": "files", "value": ["bad.png"]}], [b"no image"])
    assert widget.error.startswith("bad.png") and widget.corrected.ids.tolist() == ["new"]


def test_a_missing_mask_does_not_shift_the_pairs(tmp_path):
    for folder, names in {"images": "abc", "masks": "acd"}.items():
        (tmp_path / folder).mkdir()
        for name in names:
            Image.fromarray(MASKS[0]).save(tmp_path / folder / f"{name}.png")
    with pytest.raises(ValueError, match="image c would get mask d"):
        sl.Segmenter().fit(tmp_path / "images", tmp_path / "masks")


def moved(image, truth, pose):
    """An image and its outline, turned and scaled about the middle."""
    matrix = np.array([[pose.real, -pose.imag], [pose.imag, pose.real]])
    inverse = np.linalg.inv(matrix)[::-1, ::-1]  # for rows and columns
    return affine_transform(1.0 * image, inverse, 64 - inverse @ [96, 96], (192, 192), mode="nearest"), (
        truth - 64
    ) @ matrix.T + 96


@pytest.mark.parametrize("degrees, size", [(-28, 1), (28, 1), (0, 0.85), (0, 1.15), (-25, 0.87), (25, 1.13)])
def test_the_promised_angles_and_sizes_are_found_with_confidence(segmenter, found, degrees, size):
    pose = size * np.exp(1j * np.radians(degrees))
    images, truths = zip(*(moved(FILMS.images[i], FILMS[i], pose) for i in range(20, 32)))
    posed = segmenter.predict(images)
    assert np.sum([gaps(ours, truth).mean() < 1 for ours, truth in zip(posed, truths)]) >= 11
    assert posed.meta["confidence"].median() > 0.9 * found.meta["confidence"][:12].median()


def test_a_blurred_average_that_correlates_better_loses_to_the_real_object(segmenter):
    average = gaussian_filter(np.mean(FILMS.images[:20], axis=0), 3)
    beside = segmenter.predict([np.hstack([FILMS.images[i], average]) for i in range(20, 30)])
    assert max(gaps(ours, truth).mean() for ours, truth in zip(beside, FILMS[20:30])) < 1


def test_uneven_exposure_does_not_hide_the_object(segmenter):
    ramp = np.linspace(0, 1, 128) + np.linspace(0, 1, 128)[:, None]
    uneven = segmenter.predict([image + np.ptp(image) * ramp for image in FILMS.images[20:30]])
    assert max(gaps(ours, truth).mean() for ours, truth in zip(uneven, FILMS[20:30])) < 8
