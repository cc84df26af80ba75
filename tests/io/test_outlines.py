"""What is an outline, what is not, and which way is up."""

import numpy as np
import plain
import pytest
import roifile
import tifffile
from numpy.testing import assert_allclose
from PIL import Image, ImageFilter
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi
from scipy import ndimage
from skimage.draw import polygon2mask
from skimage.measure import find_contours, label

import shapelab as sl
from shapelab.io.masks import object_outlines

BONE = sl.resample(sl.datasets.mouse_vertebrae()[5], 200)
BONE = BONE - BONE.mean(axis=0) + 130
MASK = polygon2mask((260, 260), BONE[:, ::-1])
ROWS, COLUMNS = np.indices((120, 200))


def area(outline):
    return abs(sl.outline.signed_area(plain.complex_of(outline)))


def xy(points):
    return "".join(f"{x} {y}\n" for x, y in points)


def disc(x, radius):
    return np.hypot(COLUMNS - x, ROWS - 60) < radius


def stereomorph(landmarks, **curves):
    named = "".join(f"\tp{j}\t{x}\t{y}\n" for j, (x, y) in enumerate(landmarks))
    traced = "".join(
        f"<{name} type=matrix nrow=1 >\n{xy(points)}</{name}>\n" for name, points in curves.items()
    )
    return (
        f"<shapes type=list>\n<landmarks.pixel type=matrix >\n{named}</landmarks.pixel>\n"
        f"<curves.pixel type=list>\n{traced}</curves.pixel>\n</shapes>\n"
    )


@pytest.mark.parametrize(
    "points, message",
    [
        (BONE[:150], "open"),
        ([(0, 0), (5, 0.3), (10, 0)], "open"),
        (BONE[np.lexsort(BONE.T)], "order"),
        (np.random.default_rng(0).permutation(BONE), "order"),
        (np.vstack([BONE[:100], BONE[:99:-1]]), "order"),
        (np.argwhere(MASK ^ ndimage.binary_erosion(MASK)), "order"),
    ],
)
def test_what_is_no_outline_is_refused_unless_the_user_insists(read, points, message):
    with pytest.raises(ValueError, match=f"{message}.*closed=True"):
        read("a.txt", xy(points), reader=sl.read_outlines)
    assert read("a.txt", xy(points), reader=sl.read_outlines, closed=True).shape == (1, 128, 2)


def test_a_small_loop_a_small_gap_and_a_repeated_first_point_are_fine(read):
    looped = BONE.copy()
    looped[20:24] = looped[20:24][::-1] + 1
    for points, right in [(looped, BONE), (BONE[:-5], BONE), (np.vstack([BONE[:150], BONE[:1]]), BONE[:150])]:
        assert area(read("a.txt", xy(points), reader=sl.read_outlines)[0]) == pytest.approx(
            area(right), rel=0.03
        )


@pytest.mark.filterwarnings("ignore:many of these outlines")
def test_every_real_silhouette_is_an_outline(read, silhouettes):
    text = "\n".join(xy(points) for points in silhouettes[::4])
    assert len(read("a.txt", text, reader=sl.read_outlines)) == 325


def test_a_file_that_calls_it_an_outline_is_believed(read):
    tps = f"LM=0\n{{}}=1\nPOINTS=150\n{xy(BONE[:150])}"
    assert len(read("a.tps", tps.format("OUTLINES"), reader=sl.read_outlines)) == 1
    with pytest.raises(ValueError, match="open"):
        read("a.tps", tps.format("CURVES"), reader=sl.read_outlines)


def test_stereomorphs_curves_are_joined_in_any_order_and_direction(read):
    text = stereomorph(BONE[::50], a=BONE[:70], b=BONE[130:], c=BONE[130:68:-1])
    assert area(read("a.txt", text, reader=sl.read_outlines)[0]) == pytest.approx(area(BONE), rel=0.01)


def test_stereomorphs_curves_are_matched_by_name_and_respaced(tmp_path):
    (tmp_path / "a.txt").write_text(stereomorph(BONE[::50], top=BONE[:39], side=BONE[100:139]))
    (tmp_path / "b.txt").write_text(stereomorph(BONE[::50], side=BONE[100:139:2], top=BONE[:39:2]))
    (tmp_path / "c.txt").write_text(stereomorph(BONE[::50], side=BONE[100:139]))
    shapes = sl.read_landmarks(tmp_path)
    assert shapes.curves == [list(range(4, 24)), list(range(24, 44))]
    assert_allclose(shapes[0], shapes[1], atol=1)
    assert np.isnan(shapes[2][:, 0]).tolist() == [4 <= j < 24 for j in range(44)]
    assert sl.read_landmarks(tmp_path, curve_points=0).shape == (3, 4, 2)
    assert_allclose(sl.read_landmarks(tmp_path, curve_points=5)[0][[4, 8]], BONE[[0, 38]])


def test_tps_curves_of_unequal_length_need_a_count(read):
    text = "".join(f"LM=3\n{xy(BONE[::70])}CURVES=1\nPOINTS={k}\n{xy(BONE[:k])}" for k in (9, 9, 12))
    with pytest.raises(ValueError, match="curve_points="):
        read("a.tps", text)
    assert read("a.tps", text, curve_points=4).curves == [[3, 4, 5, 6]]


def wand(angle):
    """The bone, turned, as the corners of its pixels."""
    z = (plain.complex_of(BONE) - 130 - 130j) * np.exp(1j * angle) + 130 + 130j
    fine = np.kron(polygon2mask((260, 260), np.c_[z.imag, z.real]), np.ones((4, 4)))
    corners = ((max(find_contours(fine, 0.5), key=len)[:, ::-1] + 0.5) / 4).round()
    return corners[(corners != np.roll(corners, 1, axis=0)).any(axis=1)].astype(int)


@pytest.mark.parametrize("ending", ["roi", "txt"])
def test_a_staircase_does_not_make_the_shape_depend_on_the_angle(tmp_path, ending):
    for i, angle in enumerate([0, 0.4, 0.8]):
        if ending == "txt":
            np.savetxt(tmp_path / f"{i}.txt", 0.37 * wand(angle))
        else:
            roi = ImagejRoi.frompoints(wand(angle))
            roi.roitype = ROI_TYPE.TRACED
            roi.tofile(tmp_path / f"{i}.roi")
    assert sl.distance(sl.read_outlines(tmp_path), sl.resample(BONE, 128)).max() < 0.012


def test_imagejs_splines_and_rounded_shapes_are_read_as_they_are_drawn(tmp_path):
    spline = ImagejRoi.frompoints(50 * np.exp(2j * np.pi * np.arange(8) / 8).view(float).reshape(-1, 2))
    spline.roitype, spline.name, spline.options = (
        ROI_TYPE.POLYGON,
        "spline",
        spline.options | ROI_OPTIONS.SPLINE_FIT,
    )
    box = {"left": 10, "right": 110, "top": 0, "bottom": 60}
    rounded = ImagejRoi(roitype=ROI_TYPE.RECT, name="rounded", rounded_rect_arc_size=40, **box)
    line = ImagejRoi.frompoints(BONE, name="line")
    line.roitype = ROI_TYPE.POLYLINE
    roifile.roiwrite(
        tmp_path / "a.zip", [spline, rounded, ImagejRoi(roitype=ROI_TYPE.OVAL, name="oval", **box), line]
    )
    with pytest.warns(UserWarning, match="1 × line"):
        areas = area(sl.read_outlines(tmp_path / "a.zip"))
    assert_allclose(areas, [np.pi * 2500, 6000 - (4 - np.pi) * 400, np.pi * 1500], rtol=0.004)
    line.tofile(tmp_path / "a.roi")
    with pytest.raises(ValueError, match="open"):
        sl.read_outlines(tmp_path / "a.roi")


def test_points_on_several_slices_are_several_specimens(tmp_path):
    roi = ImagejRoi.frompoints(BONE[::25])
    roi.roitype, roi.counters, roi.counter_positions = (
        ROI_TYPE.POINT,
        np.zeros(8, np.uint8),
        np.arange(8) % 2 + 1,
    )
    roi.tofile(tmp_path / "a.roi")
    shapes = sl.read_landmarks(tmp_path / "a.roi")
    assert_allclose(shapes, [BONE[::50], BONE[25::50]], atol=1e-4)
    assert list(shapes.ids) == ["a_1", "a_2"]


def test_no_object_is_dropped_without_a_word(tmp_path):
    Image.fromarray(disc(50, 30) | disc(140, 40)).save(tmp_path / "a.png")
    with pytest.raises(ValueError, match="2 objects.*objects="):
        sl.read_outlines(tmp_path)
    both = sl.read_outlines(tmp_path, objects="all")
    assert list(both.ids) == ["a_0", "a_1"] and list(both.meta["file"]) == ["a.png"] * 2
    assert_allclose(area(both), np.pi * np.array([1600, 900]), rtol=0.02)
    assert_allclose(area(sl.read_outlines(tmp_path, objects="largest")), np.pi * 1600, rtol=0.02)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32, np.int64, np.float64])
def test_labels_are_not_brightness(tmp_path, dtype):
    labels = np.select([disc(60, 40), disc(120, 40), disc(185, 6)], [1, 200, 7]).astype(dtype)
    labels[3, 3] = 90  # a speck with a label of its own
    tifffile.imwrite(tmp_path / "a.tif", labels)
    found = area(sl.read_outlines(tmp_path, objects="all"))
    assert_allclose(found, [np.sum(labels == value) for value in (1, 200, 7)], rtol=0.05)


def test_a_map_of_thousands_of_labels():
    labels = label(np.kron(np.indices((140, 140)).prod(axis=0) % 2, np.ones((3, 3), int)))
    labels[:3] = 0
    assert len(object_outlines(np.pad(labels, 3), "all")) == 4900


def test_a_tiff_with_an_orientation_tag_is_turned(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.rot90(disc(50, 30) * np.uint8(255)), extratags=[(274, "H", 1, 6)])
    assert_allclose(sl.read_outlines(tmp_path)[0].mean(axis=0), [50, 60], atol=0.3)


@pytest.mark.parametrize("quality, blur", [(30, 0), (75, 0), (95, 1.2)])
def test_a_blurred_or_compressed_mask_is_still_a_mask(tmp_path, quality, blur):
    image = Image.fromarray(np.where(MASK[..., None], [200, 20, 20], 255).astype(np.uint8))
    image.filter(ImageFilter.GaussianBlur(blur)).save(tmp_path / "a.jpg", quality=quality)
    assert area(sl.read_outlines(tmp_path)[0]) == pytest.approx(MASK.sum(), rel=0.03)


@pytest.mark.parametrize("wing", [(205, 205, 190), (30, 30, 230)])
def test_a_simulated_photograph_does_not_yield_its_colour_chart(tmp_path, rng, wing):
    chart = (COLUMNS > 140) & (COLUMNS < 190) & (ROWS > 10) & (ROWS < 110)
    pixels = np.select([chart[..., None], disc(70, 40)[..., None]], [(20, 20, 20), wing], 240)
    Image.fromarray((pixels + rng.normal(0, 3, pixels.shape)).astype(np.uint8)).save(tmp_path / "a.jpg")
    with pytest.raises(ValueError, match="photograph"):
        sl.read_outlines(tmp_path, objects="largest")


def test_files_with_y_up_and_y_down_do_not_yield_mirror_images(tmp_path, wings):
    sl.write_tps(wings[:1], tmp_path / "a.tps")
    (tmp_path / "b.txt").write_text(stereomorph(wings[0] * [1, -1] + 5))
    both = sl.read_landmarks(tmp_path)
    assert not both.y_down and sl.distance(*both) < 1e-9
    np.savetxt(tmp_path / "c.txt", wings[0] * [1, -1])
    with pytest.raises(ValueError, match="c.txt.*y_down="):
        sl.read_landmarks(tmp_path)
    assert sl.distance(sl.read_landmarks(tmp_path, y_down=True), wings[0]).max() < 1e-9


def test_masks_beside_a_table_are_read_and_beside_tracings_are_named(tmp_path):
    Image.fromarray(MASK).save(tmp_path / "a.png")
    np.savetxt(tmp_path / "b.txt", BONE)
    assert list(sl.read_outlines(tmp_path).ids) == ["a", "b"]
    ImagejRoi.frompoints(BONE).tofile(tmp_path / "c.roi")
    with pytest.warns(UserWarning, match="a.png"):
        assert list(sl.read_outlines(tmp_path).ids) == ["b", "c"]


@pytest.mark.parametrize("margin", [1, 15])
def test_a_plate_with_a_hole_is_traced_as_the_plate(margin):
    plate = ~disc(50, 30)
    outline = sl.trace([np.pad(plate, margin)])[0]
    assert area(outline) == pytest.approx(plate.size, rel=0.02)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", [ROI_TYPE.POLYGON, ROI_TYPE.POINT, ROI_TYPE.OVAL, ROI_TYPE.RECT, "tif"])
def test_fuzzed_binary_files_raise_nothing_but_value_error(tmp_path, rng, kind):
    path = tmp_path / ("a.tif" if kind == "tif" else "a.roi")
    if kind == "tif":
        tifffile.imwrite(path, disc(50, 30)[::8, ::8].astype(np.int64))
    else:
        roi = ImagejRoi.frompoints(BONE[::20])
        roi.roitype, roi.options, roi.rounded_rect_arc_size = kind, roi.options | ROI_OPTIONS.SPLINE_FIT, 9
        roi.tofile(path)
    whole, outcomes = np.frombuffer(path.read_bytes(), np.uint8), set()
    for _ in range(200):
        data = whole.copy()
        data[rng.integers(min(len(data), 200), size=3)] = rng.integers(256, size=3)
        path.write_bytes(data.tobytes())
        try:
            outcomes.add(type(sl.read_outlines(path)))
        except ValueError:
            outcomes.add(ValueError)
    assert outcomes == {sl.Shapes, ValueError}


@pytest.mark.parametrize(
    "curve, respaced",
    [
        ([(0, 0), (1, 0), (4, 0), (4, 2)], [(0, 0), (2, 0), (4, 0), (4, 2)]),
        ([(0, 0), (1, 0), (4, 2)], [(0, 0), (4, 2)]),
        ([(0, 0), (4, 2)], [(0, 0), (2, 1), (4, 2)]),
        ([(4, 2)] * 5, [(4, 2)] * 3),
        ([(0, 0), ("NA", "NA"), (4, 2)], [(np.nan, np.nan)] * 3),
    ],
)
def test_a_curve_is_respaced_evenly_from_end_to_end(read, curve, respaced):
    text = f"LM=3\n{xy(BONE[::70])}CURVES=1\nPOINTS={len(curve)}\n{xy(curve)}"
    assert_allclose(read("a.tps", text, curve_points=len(respaced))[0][3:], respaced, atol=1e-12)


def test_a_region_keeps_its_parts_and_loses_its_holes_and_specks(read):
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    hole, part, other, speck = 30 * square + 10, 100 * square, 50 * square + [200, 0], 5 * square + 300
    text = "LM=0\nOUTLINES=4\n" + "".join(f"POINTS=4\n{xy(ring)}" for ring in (hole, part, other, speck))
    shapes = read("a.tps", text, reader=sl.read_outlines, objects="all")
    assert_allclose(area(shapes), [100**2, 50**2], rtol=0.01)
    assert list(shapes.ids) == ["a_0", "a_1"]
