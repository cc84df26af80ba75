import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapelab as sl

NA = np.nan
A, B = [(10.5, 20), (40, 21), (33, 55.25)], [(11, 22), (41.5, 20), (30, 57)]
TPS = "LM=3\n10.5 20\n40 21\n33 55.25\nIMAGE=SCALE_a.jpg\nID=007\nLM=3\n11 22\n41.5 20\n30 57\nID=Müller\n"
WIDE = "id,site,x1,y1,x2,y2,x3,y3\n007,north,10.5,20,40,21,33,55.25\nMüller,south,11,22,41.5,20,30,57\n"
LONG = "id,point,x,y\n007,1,10.5,20\n007,2,40,21\n007,3,33,55.25\nMüller,1,11,22\nMüller,2,41.5,20\nMüller,3,30,57\n"
NTS = '" comment\n1 2L 6 1 -999 DIM=2\n007 Müller\n10.5 20 40 21\n33 55.25 11 22 41.5 20 30 57\n'
PTS = "version: 1\nn_points: 3\n{\n10.5 20\n40 21\n33 55.25\n}\n"
STEREO = (
    "<shapes type=list>\n<landmarks.pixel nrow=3 >\n"
    "\ta b\t10.5\t20\n\tc\t40\t21\n\td\t33\t55.25\n</landmarks.pixel>\n</shapes>"
)
CURVED = STEREO.replace(
    "</shapes>", "<curves.pixel type=list>\n<c type=matrix>\n1 2\n4 3\n2 9\n</c>\n</curves.pixel></shapes>"
)
BLOCKS = "# a\n10.5 20\n40 21\n33 55.25\n\n# b\n11 22\n41.5 20\n30 57\n"
TWO = {"a.tps": TPS, "wide.csv": WIDE, "long.csv": LONG, "a.nts": NTS}
ONE = {"a.pts": PTS, "stereo.txt": STEREO, "a.txt": "10.5\t20\n40\t21\n33\t55.25\n"}
FUZZED = TWO | ONE | {"curved.txt": CURVED, "blocks.txt": BLOCKS}


@pytest.mark.parametrize("name", TWO | ONE)
@pytest.mark.parametrize(
    "change",
    [
        str,
        lambda t: t.replace("\n", "\r\n"),
        lambda t: t.replace("\n", "\r"),
        lambda t: t.replace("\n", " \n\n"),
        lambda t: t.replace(",", "\t"),
        lambda t: t.replace(",", " "),
        lambda t: t.replace(",", ";").replace(".5", ",5").replace(".25", ",25"),
        lambda t: t.upper().replace("MÜLLER", "Müller"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_another_way_reads_the_same(read, name, change, encoding):
    shapes = read(name, change((TWO | ONE)[name]), encoding)
    assert_array_equal(shapes, [A, B] if name in TWO else [A])
    assert list(shapes.ids) == (["007", "Müller"] if name in TWO else [name.split(".")[0]])


@pytest.mark.parametrize(
    "text",
    [
        "Pond survey, 2020\n\n" + WIDE + ",,,,,,,\n",
        "# made by hand\n" + LONG,
        "ID,y3,y2,y1,x3,x2,x1\n007,55.25,21,20,33,40,10.5\nMüller,57,20,22,30,41.5,11",
        "name,tip_x,tip_y,noseX,noseY,X base,Y base\n007,10.5,20,40,21,33,55.25\nMüller,11,22,41.5,20,30,57",
        "Id\t"
        + "\t".join(f"RawCoord{i}" for i in range(1, 7))
        + "\n007\t10.5\t20\t40\t21\t33\t55.25\nMüller\t11\t22\t41.5\t20\t30\t57",
        '"x1" "y1" "x2" "y2" "x3" "y3"\n"007" 10.5 20 40 21 33 55.25\n"Müller" 11 22 41.5 20 30 57',
        "id,x,y\n007,10.5,20\n,40,21\n,33,55.25\nMüller,11,22\n,41.5,20\n,30,57",
        "fish,landmark,x,y\n007,1,10.5,20\n007,3,33,55.25\n007,2,40,21\nMüller,3,30,57\nMüller,1,11,22\nMüller,2,41.5,20",
        "id,lm,x,y\n007,a,10.5,20\nMüller,a,11,22\n007,b,40,21\nMüller,b,41.5,20\n007,c,33,55.25\nMüller,c,30,57",
        LONG.split("\n", 1)[1],
    ],
)
def test_table_layouts(read, text):
    shapes = read("a.csv", text)
    assert_array_equal(shapes, [A, B])
    assert list(shapes.ids) == ["007", "Müller"]


@pytest.mark.parametrize("layout", ["xy", "xxyy"])
def test_without_a_header_the_values_settle_the_layout(read, mice, layout):
    rows = (mice.points if layout == "xy" else mice.points.mT).reshape(76, -1)
    assert_allclose(
        read("a.csv", "\n".join(f"m{i}," + ",".join(map(str, row)) for i, row in enumerate(rows))), mice
    )


@pytest.mark.parametrize(
    "name, text",
    [
        ("a.tps", TPS.replace("40 21", "-1 -1")),
        ("a.tps", TPS.replace("40 21", "NA NA")),
        ("a.tps", TPS.replace("40 21", "-999 -999")),
        ("a.nts", NTS.replace("40 21", "-999 -999")),
        ("a.nts", NTS.replace("40 21", "7 7").replace("-999 DIM=2", "DIM=2 7")),
        ("a.csv", WIDE.replace("40,21", ",")),
        ("a.csv", WIDE.replace("40,21", "9999,9999")),
        ("a.csv", LONG.replace("007,2,40,21\n", "")),
    ],
)
def test_missing_points(read, name, text):
    assert_array_equal(read(name, text), [[A[0], (NA, NA), A[2]], B])


def test_a_missing_first_point_is_not_taken_for_a_header(read):
    assert_array_equal(read("a.txt", "NA NA\n1 2\n3 5\n7 1")[0], [(NA, NA), (1, 2), (3, 5), (7, 1)])


def test_minus_one_is_real_beside_other_negatives(read):
    assert_array_equal(read("a.tps", "LM=3\n-1 -1\n-2 1\n3 0")[0], [(-1, -1), (-2, 1), (3, 0)])


def test_scales_apply_to_all_or_to_none_and_never_to_markers(read):
    scaled = TPS.replace("40 21", "-1 -1").replace("ID=007", "SCALE=2\nID=007")
    assert_array_equal(read("a.tps", scaled + "scale=0,5")[0], [(21, 40), (NA, NA), (66, 110.5)])
    for ending in ("", "SCALE=", "SCALE=0"):
        with pytest.warns(UserWarning, match="SCALE: 'Müller'"):
            assert_array_equal(read("a.tps", scaled + ending)[0][0], A[0])


@pytest.mark.parametrize("record", ["LM=0\nID=todo", "LM=3\n0 0\n0 0\n0 0\nID=todo"])
def test_an_undigitised_record_stays(read, record):
    with pytest.warns(UserWarning, match="todo"):
        assert np.isnan(read("a.tps", TPS + record)[2]).all()


def test_curves_follow_landmarks_and_other_columns_go_to_meta(read):
    assert_array_equal(read("a.tps", "LM=1\n10.5 20\nCURVES=1\nPOINTS=2\n40 21\n33 55.25"), [A])
    assert read("a.tps", TPS).meta["image"][0] == "SCALE_a.jpg"
    assert read("a.csv", WIDE).meta.to_dict("list") == {"site": ["north", "south"]}


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("a.tps", TPS.replace("40 21\n", ""), "a.tps: line 1: .*declares 3 points, but 2"),
        ("a.tps", TPS.replace("41.5", "4l.5"), "a.tps: line 9: '4l.5'"),
        (
            "a.tps",
            TPS.replace("LM=3\n11 22\n", "LM=2\n") + TPS,
            "'Müller' has 2 points, where the others have 3",
        ),
        ("a.tps", "LM=1000000000\n1 2", "1000000000"),
        ("a.tps", "LM3=1\n1 2 3", "3-D"),
        ("a.tps", "lm=1\n1 2 3", "3-D"),
        ("a.nts", "1 1000000000 1000000000 0\n1 2", "promises"),
        ("a.nts", "1 1 6 0 dim=3\n1 2 3 4 5 6", "3-D"),
        ("a.pts", PTS.replace(": 3", ": 1000000000"), "1000000000"),
        ("a.csv", "x,y,z\n1,2,3\n4,5,6\n7,8,0", "3-D"),
        ("a.txt", "1.5 2 3\n4 5 6\n7 8 0", "3-D"),
        ("a.txt", "[individuals]\n2\n[dimensions]\n3", "Morphologika.*3-D"),
        ("a.fcsv", "# Markups", "Slicer.*3-D"),
        ("a.csv", WIDE.replace("41.5", "oops"), "line 3: 'oops'"),
        ("a.csv", WIDE.replace("41.5", "41,5"), "line 3"),
        ("a.csv", WIDE.replace(",57", ""), "line 3"),
        ("a.csv", LONG.replace("007,2", "007,1"), "line 3.*id_column="),
        ("a.csv", "x;y\n1,234;20\n40;21\n33;55", "line 2.*decimal="),
        ("a.csv", "a,10.5,20,40,21,33,55.25", "layout="),
        ("a.csv", "id,age,mass\na,1,2\nb,3,4\nc,5,7", "columns="),
        ("a.txt", "left eye 1 2\nnose 3 4\nlip 5 7\nchin 1 9", "a.txt"),
        ("a.csv", "", "empty"),
    ],
)
def test_faults_are_named(read, name, text, message):
    with pytest.raises(ValueError, match=message):
        read(name, text)


def test_the_named_settings_settle_them(read):
    assert read("a.csv", "x;y\n1,234;20\n40;21\n33;55", decimal=".")[0][0, 0] == 1234
    assert_array_equal(read("a.csv", "a,10.5,40,33,20,21,55.25", layout="xxyy"), [A])
    assert_array_equal(
        read("a.csv", "n,u,v\na,10.5,20\na,40,21\na,33,55.25", columns=["u", "v"], id_column="n"), [A]
    )
    assert read("a.tps", TPS.replace("Müller", "Жук"), "cp1251", encoding="cp1251").ids[1] == "Жук"


def test_what_is_written_reads_back_whole(tmp_path, wings, rng):
    points = np.abs(wings.points[:3]) * rng.random()
    points[0, 1], points[1, 2] = NA, -1
    shapes = sl.Shapes(points, ["007", "a=b; LM=3", "żółć"], {"image": ["a.jpg", None, "c.jpg"]})
    sl.write_tps(shapes, tmp_path / "a.tps")
    shapes.to_frame().to_csv(tmp_path / "a.csv", index=False)
    for name in ("a.tps", "a.csv"):
        back = sl.read_landmarks(tmp_path / name)
        assert_allclose(back, points, rtol=1e-15)
        assert list(back.ids) == list(shapes.ids) and back.meta["image"][2] == "c.jpg"
    with pytest.raises(ValueError, match="line break"):
        sl.write_tps(sl.Shapes(points[0], ["a\nLM=1"]), tmp_path / "a.tps")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", FUZZED)
def test_fuzzed_files_raise_nothing_but_value_error(read, name, rng):
    outcomes = set()
    for trial in range(400):
        text = plain.mangled(FUZZED[name], rng)
        try:
            outcomes.add(type(read(name, text, reader=sl.read_landmarks if trial % 3 else sl.read_outlines)))
        except ValueError:
            outcomes.add(ValueError)
    assert outcomes == {sl.Shapes, ValueError}


def test_a_row_of_totals_is_no_specimen(read):
    with pytest.warns(UserWarning, match="line 4"):
        assert_array_equal(read("a.csv", WIDE + "Total,,21.5,42,81.5,41,63,112.25"), [A, B])


def test_valid_utf8_is_never_taken_for_another_encoding(read):
    assert read("a.csv", LONG.replace("Müller", "b").replace("41.5", "−41.5"))[1][1, 0] == -41.5


@pytest.mark.parametrize("top", ["x,y\nmm,mm\n", "0,1\n", "3\n", "Leaf,1,of,2020\n"])
def test_units_numbered_columns_and_a_count_are_not_points(read, top):
    assert_array_equal(read("a.csv", top + "10.5,20\n40,21\n33,55.25"), [A])


def test_a_damaged_first_point_is_not_taken_for_a_title(read):
    assert read("a.csv", ",7\n10.5,20\n40,21\n33,55.25").shape == (1, 4, 2)
    with pytest.raises(ValueError, match="line 1"):
        read("a.csv", "#DIV/0!,7\n10.5,20\n40,21\n33,55.25")


@pytest.mark.parametrize("header", [",0,1", '"",V1,V2'])
def test_an_array_saved_by_pandas_or_r(read, header):
    assert_array_equal(read("a.csv", header + "\n0,10.5,20\n1,40,21\n2,33,55.25"), [A])


def test_two_tracings_under_one_id_are_not_merged(read):
    text = "id,side,x,y\n" + "".join(
        f"a,{side},{x},{y}\n" for side, shape in zip("LR", [A, B]) for x, y in shape
    )
    with pytest.raises(ValueError, match="'side'.*id_column="):
        read("a.csv", text)
    assert_array_equal(read("a.csv", text, id_column="side"), [A, B])


def test_a_stray_negative_coordinate_does_not_make_a_marker_a_point(read):
    shapes = read("a.tps", TPS.replace("40 21", "-1 -1").replace("11 22", "-2 22"))
    assert_array_equal(shapes, [[A[0], (NA, NA), A[2]], [(-2, 22), *B[1:]]])


def test_nts_numbers_may_touch(read):
    shapes = read("a.nts", "1 1B 6 0\nA-1 0.25-0.06 1.5E-01-0.18-.5 0.0")
    assert_array_equal(shapes, [[(0.25, -0.06), (0.15, -0.18), (-0.5, 0)]])
    assert shapes.ids[0] == "A-1"
