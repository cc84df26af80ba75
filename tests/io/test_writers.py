"""What is written reads back, here and in other programs."""

import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapelab as sl

TPS = "LM=2\n125 275\n127 269\nCURVES=1\nPOINTS=3\n80 233\n47 174\n54 134\nID={}\n"
IDS = ["=1+1", "-x", "@a", "+b", "'=c", "' =d", "007", "-5", "#8", 'a,"b"', "żółć"]


def coordinates(path):
    """As any other program would read them."""
    return np.array([line.split() for line in path.read_text().splitlines() if "=" not in line], float)


def test_tps_keeps_pixels_scales_and_curves(read, tmp_path):
    shapes = read("a.tps", TPS.format("a") + "SCALE=0.049503\n" + TPS.format("b") + "SCALE=0.3\n")
    sl.write_tps(shapes, tmp_path / "b.tps")
    assert_array_equal(coordinates(tmp_path / "b.tps"), coordinates(tmp_path / "a.tps"))
    back = sl.read_landmarks(tmp_path / "b.tps")
    assert_array_equal(back, shapes)
    assert back.curves == [[2, 3, 4]] and list(back.meta["applied_scale"]) == [0.049503, 0.3]


def test_tps_keeps_scales_that_were_not_applied(read, tmp_path):
    with pytest.warns(UserWarning, match="stay in pixels"):
        shapes = read("a.tps", TPS.format("a") + "SCALE=0.5\n" + TPS.format("b"))
        sl.write_tps(shapes, tmp_path / "b.tps")
        assert_array_equal(sl.read_landmarks(tmp_path / "b.tps").meta["scale"], [0.5, np.nan])
    with pytest.warns(UserWarning, match="multiply"):
        sl.write_tps(shapes[:1], tmp_path / "b.tps")
    assert_array_equal(sl.read_landmarks(tmp_path / "b.tps"), shapes.points[:1] / 2)


def test_y_points_up_in_tps_and_comes_back_down(tmp_path, wings):
    shapes = wings[:2].replace(y_down=True, meta={"comment": ["torn", None]})
    sl.write_tps(shapes, tmp_path / "a.tps")
    assert_array_equal(coordinates(tmp_path / "a.tps"), shapes.points.reshape(-1, 2) * [1, -1])
    back = sl.read_landmarks(tmp_path / "a.tps")
    assert_array_equal(back, shapes)
    assert back.y_down and back.meta["comment"].fillna("").tolist() == ["torn", ""]


@pytest.mark.parametrize("name", ["a.tps", "a.csv", "a.xlsx"])
def test_real_points_that_look_like_codes_read_back(tmp_path, name):
    points = np.array([[(9999, 9999), (-1, -1), (30, 50), (-999, -999), (60, 20), (np.nan, np.nan)]] * 2)
    (sl.write_tps if name == "a.tps" else sl.write_table)(points, tmp_path / name)
    assert_allclose(sl.read_landmarks(tmp_path / name), points, rtol=1e-14)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_text_stays_text_and_reads_back(tmp_path, wings, name):
    shapes = wings[: len(IDS)].replace(ids=IDS, meta={"=note": IDS[::-1], "mass": -np.arange(len(IDS)) / 2})
    sl.write_table(shapes, path := tmp_path / name)
    back = sl.read_landmarks(path)
    assert_allclose(back, shapes, rtol=1e-15)
    assert list(back.ids) == IDS and back.meta.to_dict("list") == shapes.meta.to_dict("list")
    if name == "a.xlsx":
        assert {cell.data_type for row in openpyxl.load_workbook(path).active for cell in row[:2]} == {"s"}
    else:
        text = [cell for row in csv.reader(path.read_text("utf-8-sig").splitlines()) for cell in row[:2]]
        assert {cell for cell in text if cell.lstrip()[0] in "=+-@"} == {"-5"}


def test_a_table_of_results_keeps_its_index_and_a_failure_keeps_the_old_file(tmp_path):
    sl.write_table(
        pd.DataFrame({"p": [0.5, np.nan]}, pd.Index(["a", "b"], name="term")), path := tmp_path / "a.xlsx"
    )
    with pytest.raises(ValueError, match="control character"):
        sl.write_table(pd.DataFrame({"id": ["\x07"]}), path)
    assert list(openpyxl.load_workbook(path).active.values) == [("term", "p"), ("a", 0.5), ("b", None)]
    with pytest.raises(ValueError, match=".csv or .xlsx"):
        sl.write_table(pd.DataFrame({"id": [1]}), tmp_path / "a.xls")
