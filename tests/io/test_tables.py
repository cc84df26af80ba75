"""Tables as people lay them out."""

import io
import re
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapelab as sl

POINTS = (100 * sl.datasets.mosquito_wings().points[:6, ::4] * [6, 9] + 400).round(1)  # (6, 5, 2)
IDS = [f"s{i}" for i in range(6)]
NUMBERED = "x1,y1,x2,y2,x3,y3,x4,y4,x5,y5"


def wide(header, before="", ids=IDS):
    rows = (f"{name},{before}" + ",".join(map(str, shape.ravel())) for name, shape in zip(ids, POINTS))
    return "\n".join([header, *rows]) + "\n"


def long(header, row, by_point=False):
    cells = [(i, j) for i in range(6) for j in range(5)]
    cells.sort(key=lambda cell: cell[by_point])
    parts = ["snout", "eye", "N", "max", "vent"]
    return "\n".join(
        [header, *(row.format(*POINTS[i, j], s=IDS[i], j=j + 1, part=parts[j]) for i, j in cells)]
    )


def block(shape, separator=" "):
    return "".join(f"{x}{separator}{y}\n" for x, y in shape)


@pytest.mark.parametrize(
    "text",
    [
        wide("id,snout_x,snout_y,eye_x,eye_y,fin1_x,fin1_y,fin2_x,fin2_y,fin3_x,fin3_y"),
        wide("id,x1,y1,x2,y2,x3,y3,x4,y4,tipX,tipY"),
        wide("id,x1,y1,x2,y2,x3a,y3a,x3b,y3b,x4,y4"),
        wide("id,x,y,x.1,y.1,x.2,y.2,x.3,y.3,x.4,y.4"),
        wide("id,x,y,x,y,x,y,x,y,x,y"),
        wide("id,a_x,a y,b_x,B_Y,c.x,c-y,d_x,d_y,e_x,e_y"),
        wide(f"name,centroid_x,centroid_y,{NUMBERED}", "3,4,"),
        wide(f"name,center_x,center_y,xmin,ymin,{NUMBERED}", "3,4,5,6,"),
        wide("id,a_x,a_y,b_x,b_y,fin_origin_x,fin_origin_y,d_x,d_y,e_x,e_y"),
        wide("Id,Row,Column," + ",".join(f"RawCoord{j}" for j in range(1, 11)), "1,2,"),
        long("id,keypoint,x,y", "{s},{part},{},{}", by_point=True),
        long("Label,X,Y", "{s}:00{j},{},{}"),
        wide(f"name,site_x,site_y,{NUMBERED}", "bog,bog,"),
        wide(f"name,age_y,sex,day,{NUMBERED}", "1,2,3,"),
        wide("id,age,mass," + ",".join(f"V{j}" for j in range(1, 11)), "39,2.5,"),
        wide("ID," + ",".join(str(j) for j in range(1, 11))),
        wide("ID," + ",".join(str(j // 2) for j in range(2, 12))),
        wide(f"# id,{NUMBERED}"),
        long("fish,name,x,y", "{s},{part},{},{}"),
        long("fish,id,x,y", "{s},{j},{},{}"),
        long("image,id,x,y", "{s},{j},{},{}"),
        long("name,specimen,x,y", "{part},{s},{},{}", by_point=True),
        long("X,id,x,y", "7,{s},{},{}"),
        long("id,x,y,XM,YM", "{s},{},{},1,2"),
        long("id,row,col", "{s},{1},{0}"),
    ],
)
def test_every_landmark_is_read_and_nothing_else(read, text):
    shapes = read("a.csv", text, layout="xy")
    assert_array_equal(shapes, POINTS)
    assert list(shapes.ids) == IDS


@pytest.mark.parametrize(
    "text, message",
    [
        (wide("id,a_x,a_y,b_x,b_y,chin_x,chn_y,d_x,d_y,e_x,e_y"), "'chin_x' has no partner"),
        (wide("id,a_x,a_u,b_x,b_y,c_x,c_y,d_x,d_y,e_x,e_y"), "'a_x' has no partner"),
        (wide("id,ax,ay,bx,by,cx,cy,dx,dy,earx,eqry"), "'earx' has no partner"),
        (wide("id,x1,y1,x2,y2,x3,y3,x4,y4,x5,y6"), "'x5' has no partner"),
        (wide("id,a,b,c,d,e,f,g,h,i,j"), "columns="),
        (long("name,fish,x,y", "{part},{s},{},{}", by_point=True), "id_column="),
        (long("id,fish,x,y", "{j},{s},{},{}", by_point=True), "id_column="),
        ("x;y\n1.220;300\n950;410\n870;1.005", "line 2.*thousands.*decimal="),
        (
            ",specimen,side,x,y\n" + "".join(f"{i},a,{'LR'[i // 3]},{i},{i % 3}\n" for i in range(6)),
            "'side' divides",
        ),
        (
            "x,y," * 5
            + "x,y\n"
            + "\n".join(",".join(map(str, row.ravel())) for row in POINTS.swapaxes(0, 1)),
            "side by side",
        ),
        ("individuals,a,a,a,a,a,a,b,b,b,b\n" + wide("coords" + ",x,y" * 5), "individuals"),
        ("x,y\n-,-\n1,2\n3,5\n8,1", "line 2.*units or missing"),
        ("1\n2\n3\n5\n8\n1", "layout="),
        ("index,axis-0,axis-1,axis-2\n0,1,2,3\n1,4,5,6\n2,7,8,0", "3-D"),
        ("name,a,b\nx1,1,2\ny1,3,4\nx2,5,6\ny2,7,9\nx3,1,2\ny3,8,1", "transpose"),
        (block(POINTS[0]) + "\n" + block(POINTS[1, 2:]), "blank lines.*line 7.* 3 points"),
        (long("fish,name,x,y", "{s},{part},{},{}").replace("s2,eye", "s2,eey"), "'s2' has a point 'eey'"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_remedy(read, text, message):
    with pytest.raises(ValueError, match=message):
        read("a.csv", text)


def test_several_columns_make_an_id(read):
    text = long("image,object,x,y", "{s},1,{},{}")
    assert list(read("a.csv", text, id_column=["image", "object"]).ids) == [f"{name}_1" for name in IDS]


def test_fractions_beside_whole_numbers_are_no_thousands(read):
    assert read("a.txt", "178.443\t131\n183\t20.125\n90\t300")[0][0, 0] == 178.443
    assert read("a.csv", "x;y\n1.220;300\n950;410\n870;1.005", decimal=",")[0][0, 0] == 1220


def test_an_id_may_begin_with_a_hash(read):
    ids = ["#1", "# 2", "#a", "#", "s4", "#5"]
    text = wide(f"id,{NUMBERED}", ids=ids) + "# measured in 2020, 2021\n#6" + "," * 10
    with pytest.warns(UserWarning, match="not digitised.*#6"):
        assert list(read("a.csv", text).ids) == [*ids, "#6"]


@pytest.mark.parametrize("at_the_top", [False, True])
def test_summaries_are_left_out_and_a_dog_called_max_is_not(read, at_the_top):
    frame = pd.DataFrame(POINTS.reshape(6, -1), ["Rex", "Max", "N", *IDS[3:]], NUMBERED.split(","))
    summary = frame.describe().round(2)
    with pytest.warns(UserWarning, match="no specimens"):
        shapes = read("a.csv", pd.concat([summary, frame] if at_the_top else [frame, summary]).to_csv())
    assert_array_equal(shapes, POINTS)


def test_the_mean_of_each_group_is_left_out(read):
    frame = pd.DataFrame(POINTS.reshape(6, -1), IDS, NUMBERED.split(","))
    parts = [part for g in (frame[:3], frame[3:]) for part in (g, g.mean().round().to_frame("Mean").T)]
    with pytest.warns(UserWarning, match="line 5, 9"):
        assert_array_equal(read("a.csv", pd.concat(parts).to_csv()), POINTS)


@pytest.mark.parametrize(
    "between, ids",
    [
        ("\n", "012345"),
        ("\n\n", "012345"),
        ("x y\n", "012345"),
        ("# x y\n", "012345"),
        ("# cell {}\n", [f"cell {i}" for i in range(6)]),
        ("\nfish{}\n", [f"fish{i}" for i in range(6)]),
    ],
)
def test_blocks_are_specimens(read, between, ids):
    shapes = read("a.txt", "".join(between.format(i) + block(shape) for i, shape in enumerate(POINTS)))
    assert_array_equal(shapes, POINTS)
    assert list(shapes.ids) == list(ids)


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
@pytest.mark.parametrize("header", ["x{}y", "x y", "leaf 12, traced 3 4", "0{}1"])
def test_numpys_headers(read, separator, header):
    np.savetxt(text := io.StringIO(), POINTS[0], delimiter=separator, header=header.format(separator))
    assert_array_equal(read("a.txt", text.getvalue()), POINTS[:1])


def test_pandas_numbers_its_columns_over_whole_pixels_too(read):
    whole = POINTS[0].astype(int)
    assert_array_equal(read("a.csv", pd.DataFrame(whole).to_csv(index=False))[0], whole)
    assert read("a.csv", "0,1\n0.5,0\n-0.5,0").shape == (1, 3, 2)


def test_one_column_and_napari(read):
    assert_array_equal(read("a.txt", "\n".join(map(str, POINTS[0].ravel())), layout="xy"), POINTS[:1])
    napari = read(
        "a.csv", "index,axis-0,axis-1\n" + "".join(f"{j},{y},{x}\n" for j, (x, y) in enumerate(POINTS[0]))
    )
    assert_array_equal(napari, POINTS[:1])
    assert napari.y_down


def test_a_very_wide_table_reads_back(read, rng):
    points = rng.normal(size=(3, 12_000, 2))
    assert_array_equal(read("a.csv", sl.Shapes(points).to_frame().to_csv(index=False)), points)


def test_a_ragged_table_is_refused_in_little_memory(read):
    text = ",".join(f"x{j},y{j}" for j in range(6000)) + "\n" + "1,2\n" * 25_000
    tracemalloc.start()
    with pytest.raises(ValueError, match="line 2: 2 cells"):
        read("a.csv", text)
    assert tracemalloc.get_traced_memory()[1] < 50e6
    tracemalloc.stop()


def test_a_formula_without_a_value_is_no_missing_point(tmp_path):
    book = openpyxl.Workbook()
    for row in [["x", "y"], [1, 2], ["=A2*3", 4], [5, 9]]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match="line 3: a formula has no stored value"):
        sl.read_landmarks(tmp_path / "a.xlsx")


@pytest.mark.parametrize("text", ['"","sex"\n"s1","f"\n"s0","m"\n', '"sex" "age"\n"s1" "f" 3\n"s0" "m" 4\n'])
def test_join_uses_the_row_names_of_r(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    assert list(sl.Shapes(POINTS[:2], IDS[:2]).join(tmp_path / "a.csv").meta["sex"]) == ["m", "f"]


def test_row_numbers_are_joined_only_on_request(tmp_path):
    (tmp_path / "a.csv").write_text('"","sex"\n"1","f"\n"2","m"\n')
    shapes = sl.Shapes(POINTS[:2], ["2", "1"])
    with pytest.raises(ValueError, match="on=''"):
        shapes.join(tmp_path / "a.csv")
    assert list(shapes.join(tmp_path / "a.csv", on="").meta["sex"]) == ["m", "f"]


def test_meta_that_is_named_like_coordinates_stays_meta_in_our_own_tables(read):
    shapes = sl.Shapes(POINTS, IDS, {"nest_x": range(6), "nest_y": range(6)})
    with pytest.warns(UserWarning, match="nest_x"):
        back = read("a.csv", shapes.to_frame().to_csv(index=False))
    assert_allclose(back, POINTS)
    assert list(back.meta) == ["nest_x", "nest_y"]


def test_a_stray_blank_line_divides_nothing(read, mice):
    assert_array_equal(read("a.txt", block(POINTS[0, :2]) + "\n" + block(POINTS[0, 2:])), POINTS[:1])
    outline = sl.resample(mice[3], 90)
    whole, broken = (block(outline[:40]) + gap + block(outline[40:]) for gap in ("", "\n"))
    assert_array_equal(
        read("a.txt", broken, reader=sl.read_outlines), read("a.txt", whole, reader=sl.read_outlines)
    )


def test_named_columns_are_matched_across_files(tmp_path):
    (tmp_path / "1.csv").write_text("id,nose_x,nose_y,eye_x,eye_y,ear_x,ear_y\na,0,0,4,0,0,3")
    (tmp_path / "2.csv").write_text("id,eye_x,eye_y,nose_x,nose_y,ear_x,ear_y\nb,4,0,0,0,0,3")
    assert_array_equal(*sl.read_landmarks(tmp_path))


def test_numpy_writes_counters_as_floats(read):
    np.savetxt(
        text := io.StringIO(), np.c_[np.repeat(range(6), 5), np.tile(range(5), 6), POINTS.reshape(-1, 2)]
    )
    assert_array_equal(read("a.txt", text.getvalue()), POINTS)


def test_a_covariate_that_may_be_in_thousands_stays_text(read):
    assert read("a.csv", wide(f"id,mass,{NUMBERED}", '"1,250",')).meta["mass"][0] == "1,250"


def test_the_row_names_of_r_are_ids(read):
    shapes = read("a.csv", wide(NUMBERED))
    assert_array_equal(shapes, POINTS)
    assert list(shapes.ids) == IDS


def test_join_finds_its_column_beside_the_row_names_of_r(tmp_path):
    (tmp_path / "a.csv").write_text("id,sex\n1,s1,f\n2,s0,m\n")
    assert list(sl.Shapes(POINTS[:2], IDS[:2]).join(tmp_path / "a.csv").meta["sex"]) == ["m", "f"]


def test_a_separator_at_the_end_of_each_row_shifts_no_column(tmp_path, read):
    header, *rows = wide(f"id,{NUMBERED}").splitlines()
    assert_array_equal(read("a.csv", "\n".join([header, *(row + "," for row in rows)])), POINTS)
    (tmp_path / "a.csv").write_text("name,sex\ns1,f,\ns0,m,\n")
    with pytest.raises(ValueError, match="on="):
        sl.Shapes(POINTS[:2], IDS[:2]).join(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "ids", ["123456", ["17", "4", "90", "23", "8", "51"], ["01", "07", "03", "12", "09", "05"]]
)
@pytest.mark.parametrize("decimals", [0, 1])
def test_an_odd_column_in_front_is_the_ids_if_it_plainly_differs(read, ids, decimals):
    points = POINTS if decimals else POINTS.astype(int)
    text = "\n".join(",".join(map(str, [name, *shape.ravel()])) for name, shape in zip(ids, points))
    if ids[0] == "17" and not decimals:
        with pytest.raises(ValueError, match="11 columns of numbers do not plainly pair up"):
            read("a.csv", text)
    else:
        shapes = read("a.csv", text, layout="xy")
        assert_array_equal(shapes, points)
        assert list(shapes.ids) == list(ids)


@pytest.mark.parametrize(
    "text, message",
    [
        (wide("", "5.5,", ids="123456"), "12 columns of numbers do not plainly pair up"),
        (long("", "{0},{1},{0}"), "three columns of numbers"),
        (long("", "{0},{1},{0},{1}"), "4 columns of numbers do not plainly pair up"),
        (long("site,age,mass", "{s},{},{}"), "no columns of coordinates"),
    ],
)
def test_unnamed_columns_that_are_no_points_are_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read("a.csv", text)


def test_formulas_are_read_from_their_own_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [["x", "y"], [1, 2], ["=3*1", 4], [], [5, 9], [7, "=8*1"]]:
        book.active.append(row)
    book.save(file := io.BytesIO())
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new:
        for name in old.namelist():  # store the values, as Excel would
            new.writestr(
                name, re.sub(rb"<f>(.)\*1</f><v ?(/>|></v>)", rb"<f>\1*1</f><v>\1</v>", old.read(name))
            )
    assert_array_equal(sl.read_landmarks(tmp_path / "a.xlsx")[0], [(1, 2), (3, 4), (5, 9), (7, 8)])
