import struct
import zipfile
import zlib

import numpy as np
import openpyxl
import plain
import pytest
import roifile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage.draw import polygon2mask

import shapelab as sl

CALLOSA = sl.datasets.simulate_callosa(14, 200).points * 2 - 80
MASK = polygon2mask((240, 260), CALLOSA[0][:, ::-1])


def area(outline):
    return abs(sl.outline.signed_area(plain.complex_of(outline)))


def test_a_folder_is_read_in_natural_order_past_other_files(tmp_path):
    for name in ["oak/leaf10.txt", "oak/leaf2.txt", "elm/leaf1.txt", "elm/._leaf1.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("0 0\n4 0\n1 3\n")
    (tmp_path / "README.txt").write_text("Photographed twice.")
    (tmp_path / "photo.jpg").write_bytes(b"not read")
    (tmp_path / "sites.csv").write_text("id,age,mass\nleaf1,3,4\nleaf2,5,6\n")
    with pytest.warns(UserWarning, match="sites.csv"):
        shapes = sl.read_landmarks(tmp_path)
    assert list(shapes.ids) == ["leaf1", "leaf2", "leaf10"] and list(shapes.meta["folder"]) == [
        "elm",
        "oak",
        "oak",
    ]


def test_all_unreadable_files_are_named_at_once(tmp_path):
    Image.fromarray(MASK).save(tmp_path / "good.png")
    Image.fromarray(MASK & False).save(tmp_path / "blank.png")
    (tmp_path / "broken.png").write_bytes(b"\x89PNG and no more")
    with pytest.raises(ValueError, match="(?s)2 files.*blank.png.*broken.png"):
        sl.read_outlines(tmp_path)


@pytest.mark.parametrize(
    "name, pixels",
    [
        ("a.png", MASK),
        ("a.png", ~MASK),
        ("a.png", MASK.astype(np.uint8)),
        ("a.tif", MASK.astype(np.uint16) * 900),
        ("a.jpg", ~MASK * np.uint8(255)),
        ("a.gif", MASK * np.uint8(200)),
        ("a.bmp", np.where(MASK[..., None], [200, 0, 0], [0, 100, 0]).astype(np.uint8)),
        ("a.png", (MASK[..., None] * [0, 0, 0, 255]).astype(np.uint8)),
    ],
)
def test_masks_of_every_kind_with_specks_and_holes(tmp_path, name, pixels):
    pixels, (row, column) = pixels.copy(), np.argwhere(MASK)[MASK.sum() // 2]
    pixels[3:6, 3:6], pixels[row, column] = pixels[row, column].copy(), pixels[0, 0]
    Image.fromarray(pixels).save(tmp_path / name)
    shapes = sl.read_outlines(tmp_path / name)
    assert shapes.y_down and shapes.free_start and area(shapes[0]) == pytest.approx(MASK.sum(), rel=0.02)
    assert_allclose(shapes[0].min(axis=0), CALLOSA[0].min(axis=0), atol=1)


def test_a_photograph_is_not_a_mask(tmp_path):
    Image.fromarray(sl.datasets.brain_slices().colin).save(tmp_path / "a.png")
    with pytest.raises(ValueError, match="photograph"):
        sl.read_outlines(tmp_path / "a.png")


def test_flipped_masks_are_found(tmp_path):
    for i, outline in enumerate(CALLOSA):
        Image.fromarray(polygon2mask((240, 260), outline[:, ::-1])[:, :: -1 if i in (0, 5) else 1]).save(
            tmp_path / f"{i}.png"
        )
    assert np.flatnonzero(sl.screen(sl.read_outlines(tmp_path))["mirrored"]).tolist() == [0, 5]


def test_an_outline_read_apart_finds_itself_and_scores_the_same(tmp_path, rng):
    sl.write_tps(CALLOSA, tmp_path / "all.tps")
    np.savetxt(tmp_path / "one.txt", np.roll(CALLOSA[6], 71, axis=0)[::-1])
    sample, one = sl.read_outlines(tmp_path / "all.tps"), sl.read_outlines(tmp_path / "one.txt")
    hits, model = sl.ShapeIndex().fit(sample).query(one, k=1), sl.ShapeModel().fit(sample)
    assert hits.indices.item() == 6 and hits.distances.item() < 1e-9
    assert model.score(one) == pytest.approx(model.score(sample[6]))
    assert sl.distance(sample.points, sample[0]).max() < 0.2
    assert_allclose(area(sample), area(CALLOSA), rtol=0.02)


def test_imagej_regions(tmp_path):
    regions = [roifile.ImagejRoi.frompoints(points - 90, name=name) for name, points in zip("ba", CALLOSA)]
    roifile.roiwrite(tmp_path / "RoiSet.zip", regions)
    shapes = sl.read_landmarks(tmp_path / "RoiSet.zip")
    assert list(shapes.ids) == ["b", "a"]
    assert_allclose(shapes, CALLOSA[:2] - 90, atol=1e-4)
    (tmp_path / "cut.roi").write_bytes(regions[0].tobytes()[:99])
    with pytest.raises(ValueError, match="cut.roi"):
        sl.read_outlines(tmp_path / "cut.roi")


def test_excel(tmp_path, wings):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet, table = book.create_sheet("data"), wings.to_frame()
    for row in [["A title"], [], list(table), *table.to_numpy().tolist()]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    shapes = sl.read_landmarks(tmp_path / "a.xlsx")
    assert_array_equal(shapes, wings)
    assert list(shapes.meta["genus"]) == list(wings.meta["genus"])
    for row in range(200, 1500):
        sheet.cell(row, 16384, 1)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match="limit"):
        sl.read_landmarks(tmp_path / "a.xlsx")


@pytest.mark.parametrize("name", ["bomb.zip", "bomb.xlsx"])
def test_a_zip_bomb_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.roi", bytes(2**27 + 1))
    with pytest.raises(ValueError, match="limit"):
        sl.read_outlines(tmp_path / name)


@pytest.mark.parametrize("side", [8_001, 10_000, 100_000])
def test_an_oversized_image_is_refused_from_its_header(tmp_path, side):
    Image.new("1", (1, 1)).save(path := tmp_path / "a.png")
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(ValueError, match="limit"):
        sl.read_outlines(path)
