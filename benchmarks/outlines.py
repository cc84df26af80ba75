"""Getting outlines: segmentation, and reading files."""

import itertools
import re
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import ktch.io
import numpy as np
from PIL import Image
from scipy.ndimage import affine_transform, gaussian_filter, zoom
from scipy.spatial import cKDTree
from skimage.draw import polygon2mask
from skimage.segmentation import active_contour
from sklearn.model_selection import GroupKFold

import shapelab as sl
from shapelab.io.images import IMAGES

from .common import extra, ms, seconds, times


def _mask(image, outline):
    return polygon2mask(image.shape, outline[:, ::-1])


def _dice(outlines, masks):
    found = [_mask(mask, outline) for mask, outline in zip(masks, outlines)]
    return np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in zip(found, masks)])


def _snake(image, template, blur, **settings):
    return active_contour(gaussian_filter(image / image.max(), blur), template[:, ::-1], **settings)[:, ::-1]


def _tuned(images, templates, masks, iterations):
    grid = itertools.product([1, 2], [0.001, 0.01], [0.1, 1], [-1, 0], iterations)
    snakes = [partial(_snake, blur=s, alpha=a, beta=b, w_line=w, max_num_iter=n) for s, a, b, w, n in grid]
    return max(snakes, key=lambda method: _dice(map(method, images, templates), masks))


def _vertebra(m):
    return sl.resample(sl.mean_shape(sl.datasets.simulate_vertebrae(100, 9)) * 180 + 64, m)


def segmentation(folder):
    films = sl.datasets.simulate_radiographs(24, random_state=100)
    masks = list(map(_mask, films.images, films))
    sets = {
        "simulated radiographs": {
            "images": films.images,
            "masks": masks,
            "templates": [_vertebra(64)] * 24,
            "subject": range(24),
        }
    }
    for name, arrays in (sets | extra(folder, "templates")).items():
        images, masks, templates = (np.array(arrays[key]) for key in ("images", "masks", "templates"))
        snake, stopped = (_tuned(images[::3], templates[::3], masks[::3], n) for n in ([2500], [10, 50, 250]))
        learnt, guided, both, unplaced = (templates.copy() for _ in range(4))
        for train, test in GroupKFold(2).split(images, groups=arrays["subject"]):
            segmenter = sl.Segmenter(progress=False).fit(images[train], masks[train])
            prior = sl.ShapeModel().fit(sl.slide(sl.trace(masks[train], objects="largest"), to=templates[0]))
            with_boundary = partial(sl.segment, boundary=segmenter.boundary_)
            with_prior, with_both = partial(sl.segment, prior=prior), partial(with_boundary, prior=prior)
            for outlines, call in [(learnt, with_boundary), (guided, with_prior), (both, with_both)]:
                outlines[test] = _each(call, images[test], templates[test])
            unplaced[test] = segmenter.predict(images[test])
        methods = {
            "template as placed": (templates, None),
            "`active_contour`, tuned": (map(snake, images, templates), snake),
            "`active_contour`, tuned and stopped early": (map(stopped, images, templates), stopped),
            "`segment`": (map(sl.segment, images, templates), sl.segment),
            "`segment`, prior": (guided, with_prior),
            "`segment`, learnt boundary": (learnt, with_boundary),
            "`segment`, both": (both, with_both),
            "`Segmenter`, with no template": (
                unplaced,
                lambda image, _, fitted=segmenter: fitted.predict(image),
            ),
        }
        for method, (outlines, call) in methods.items():
            taken = ms(seconds(partial(_each, call, images[:8], templates)) / 8) if call else ""
            yield {"Images": name, "Method": method, "Dice": f"{_dice(outlines, masks):.3f}", "ms": taken}
    wide = np.pad(images[0], ((0, 4000), (0, 4000)))
    yield {
        "Images": "one of the last, padded by 4,000 px",
        "Method": "`segment`",
        "Dice": "",
        "ms": ms(seconds(partial(sl.segment, wide, templates[0]))),
    }


def _disturbed(image, mask, rng, posed):
    """Both shifted by up to 60 px; and if `posed`, turned by up to 10° and scaled by up to 15%."""
    pose = rng.uniform(0.85, 1.15) * np.exp(1j * np.radians(rng.uniform(-10, 10))) if posed else 1 + 0j
    matrix = np.linalg.inv([[pose.real, -pose.imag], [pose.imag, pose.real]])
    middle = np.array(image.shape) / 2
    offset = middle - matrix @ (middle + rng.integers(-60, 61, 2))
    image, mask = (affine_transform(1.0 * each, matrix, offset, order=1) for each in (image, mask))
    return image, mask > 0.5


def _grey_files(folder):
    paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in IMAGES)
    return paths, [np.asarray(Image.open(path).convert("L")) for path in paths]


def images_to_cases(folder):
    """A file's site is the first word of its name after any ABIDE_. Of every three sites, the first trains."""
    if folder is None or not (folder / "abide").is_dir():
        return
    (paths, images), (_, masks) = _grey_files(folder / "abide/image"), _grey_files(folder / "abide/mask")
    masks = [mask > mask.max() / 2 for mask in masks]
    _, site = np.unique(
        [re.search(r"(?:ABIDE_)?([A-Za-z]+)", path.name)[1] for path in paths], return_inverse=True
    )
    train = np.flatnonzero(site % 3 == 0)
    train = train[np.linspace(0, len(train) - 1, 25).astype(int)]
    start = time.perf_counter()
    segmenter = sl.Segmenter(progress=False).fit([images[i] for i in train], [masks[i] for i in train])
    fitting = time.perf_counter() - start
    index = sl.ShapeIndex().fit(sl.slide(sl.trace(masks, objects="largest"), to=segmenter.template_))
    rng = np.random.default_rng(0)
    noise = [gaussian_filter(rng.normal(size=images[0].shape), blur) for blur in (0, 1, 2, 4, 8)]
    others = [zoom(film, len(images[0]) / 128) for film in sl.datasets.simulate_radiographs(5).images]
    wrong = segmenter.predict([0 * images[0], *noise, *others]).meta["confidence"].max()
    for (sites, group), posed in itertools.product(
        {"used in tuning": 1, "kept aside": 2}.items(), (False, True)
    ):
        test = np.flatnonzero(site % 3 == group)
        moved, truths = zip(*(_disturbed(images[i], masks[i], rng, posed) for i in test))
        start = time.perf_counter()
        found = segmenter.predict(moved)
        each = (time.perf_counter() - start) / len(test)
        dice = np.array([_dice([outline], [truth]) for outline, truth in zip(found, truths)])
        confidence = found.meta["confidence"].to_numpy()
        doubted = confidence <= np.quantile(confidence, 0.1)
        yield {
            "Sites": sites,
            "Slices": f"{len(test)}, {'also turned and scaled' if posed else 'shifted'}",
            "Dice": f"{dice.mean():.3f}",
            "Under 0.9": np.sum(dice < 0.9),
            "Of those, in the least confident tenth": np.sum((dice < 0.9) & doubted),
            "Less confident than a false image": np.sum(confidence <= wrong),
            "Finds itself": f"{np.mean(index.query(found, k=1).indices[:, 0] == test):.0%}",
            "ms": ms(each),
            "Fit, s": f"{fitting:.0f}",
        }


def _each(call, *lists):
    return list(map(call, *lists))


def _inpainted(image, hole):
    filled = image
    for blur in np.repeat([8, 4, 2, 1], 30):
        filled = np.where(hole, gaussian_filter(filled, blur), image)
    return filled


def erased_edge(folder):
    films, callosa = (
        sl.datasets.simulate_radiographs(24, random_state=100),
        sl.datasets.simulate_callosa(74, 64, 100),
    )
    outlines, blank = (
        2 * (callosa.points[:24] - callosa.points[:24].mean(axis=1, keepdims=True)) + 100,
        np.zeros((200, 200)),
    )
    sets = {
        "radiographs": (films.images, films, sl.datasets.simulate_vertebrae(50, 9)),
        "callosa": (
            [60 + 120 * gaussian_filter(1.0 * _mask(blank, z), 1) for z in outlines],
            outlines,
            callosa[24:],
        ),
    }
    erasers = {
        "a grey patch": lambda image, far: np.where(far < 13, image[far < 7].mean(), image),
        "heavy blur": lambda image, far: np.where(far < 7, gaussian_filter(image, 14), image),
        "smooth inpainting": lambda image, far: _inpainted(image, far < 10),
    }
    for (name, (images, truths, training)), (how, erase) in itertools.product(sets.items(), erasers.items()):
        prior, errors, rng = sl.ShapeModel().fit(training), [], np.random.default_rng(0)
        for image, truth in zip(images, truths):
            arc = (rng.integers(len(truth)) + np.arange(len(truth) // 4)) % len(truth)
            far = cKDTree(sl.resample(truth[arc], 99, closed=False)).query(
                np.dstack(np.indices(image.shape)[::-1])
            )[0]
            image = erase(1.0 * image, far) + rng.normal(0, 3, image.shape)
            template, edge = (
                sl.kendall.superimpose(prior.mean_, truth) + rng.normal(0, 1.5, 2),
                cKDTree(sl.resample(truth, 2000)),
            )
            errors.append(
                [edge.query(sl.segment(image, template, prior=p)[arc])[0].mean() for p in (None, prior)]
            )
        without, helped = np.mean(errors, axis=0)
        yield {
            "Simulated": name,
            "Erased by": how,
            "No prior, px": f"{without:.1f}",
            "Prior, px": f"{helped:.1f}",
            "Ratio": f"{helped / without:.2f}",
        }


def reading(folder):
    with tempfile.TemporaryDirectory() as scratch:
        for n in (10_000, 100_000):
            shapes, path = sl.datasets.simulate_vertebrae(n), Path(scratch, "sample.tps")
            sl.write_tps(shapes.replace(points=shapes.points.round(5)), path)
            ours, theirs = (seconds(partial(read, path)) for read in (sl.read_landmarks, ktch.io.read_tps))
            tracemalloc.start()
            sl.read_landmarks(path)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            yield {
                "Specimens": f"{n:,}",
                "ms": ms(ours),
                "ktch, ms": ms(theirs),
                "Speed-up": times(theirs / ours),
                "Peak memory, MB": f"{peak / 1e6:.0f}",
            }
