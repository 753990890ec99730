import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mpp.errors import UserError
from mpp.io.cloud import Cloud
from mpp.io.formats.text import holds_points, read, rows
from mpp.io.reading import read_points
from mpp.io.writing import write_points
from tests.support import SAMPLES

REAL = SAMPLES / "formats"
POINTS = [[1.5, 2, 3], [4, 5.25, -6]]
NAN = math.nan


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def table(text, suffix=".txt"):
        (path := folder / f"a{suffix}").write_bytes(text.encode(errors="surrogateescape"))
        return read_points(path)

    return table


def listed(cloud):
    return {name: values.tolist() for name, values in cloud.fields.items()}


@pytest.mark.skipif(not REAL.is_dir(), reason="Other projects' sample files are not at hand")
def test_real_files_agree_with_their_record():
    expected = json.loads((REAL / "expected.json").read_text())
    files = list((REAL / "text").iterdir())
    assert len(files) == 6
    for path in files:
        cloud, record = read(path), expected[f"text/{path.name}"]
        assert (len(cloud.xyz), 3 + len(cloud.fields)) == (record["count"], record["columns"])
        assert [cloud.xyz.min(0).tolist(), cloud.xyz.max(0).tolist()] == [
            record["min"],
            record["max"],
        ]


@st.composite
def spellings(draw):
    """The text of a table, and its points and labels."""

    def choose(*options):
        return draw(st.sampled_from(options))

    random = np.random.default_rng(draw(st.integers(0, 99)))
    count = choose(1, 2, 5, 60)
    points = (random.normal(size=(count, 3)) * choose(1, 1e3, 5e6)).round(4)
    labels = random.choice(["low wall", "a,b.c", "Bäume", "7 up"], count).tolist()
    separator = choose(" ", "   ", "\t", ",", ", ", ";", "; ", "|", " | ")
    marks = choose(("", "."), ("", ","), (",", "."), (".", ","), ("\xa0", ","), ("'", "."))
    spell = str.maketrans(dict(zip(",.", marks, strict=True)))
    columns = [[f"{value:,.4f}".translate(spell) for value in axis] for axis in points.T]
    names = choose(
        None, ["x", "y", "z"], ["X [m]", "Y [m]", "Z [m]"], ["Easting", "NORTHING", "Height"]
    )
    if labelled := draw(st.booleans()):
        columns.append(labels)
    if names:
        names = [*names, "Label"][: len(columns)]
        columns = draw(st.permutations([[n, *c] for n, c in zip(names, columns, strict=True)]))
    quote_all, end = draw(st.booleans()), choose("", separator, 2 * separator)

    def quoted(cell):
        return f'"{cell}"' if quote_all or (separator.strip(" ") or " ") in cell else cell

    lines = [separator.join(map(quoted, cells)) + end for cells in zip(*columns, strict=True)]
    if names:
        lines[0] = choose("", "# ", "//") + lines[0]
    lines.insert(draw(st.integers(1, len(lines))), choose("", "  ", "# 1 2 3", 2 * separator))
    above = choose([], [str(count)], ["Scan 3 of the hall", ""], ["# a, b", "Origin: 0.5 m"])
    newline = choose("\n", "\r\n", "\r")
    text = choose("", "\ufeff") + newline.join(above + lines) + choose("", newline)
    return text, points, [labels] * labelled


@given(spellings(), st.sampled_from([256, rows.BLOCK]))
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
def test_every_spelling_gives_the_same_table(table, spelling, block):
    text, points, fields = spelling
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "BLOCK", block)
        cloud = table(text)
    assert cloud.stored.dtype == np.float64
    assert cloud.stored.tolist() == points.tolist()
    assert list(listed(cloud).values()) == fields


@pytest.mark.parametrize(
    "text",
    [
        "1,5 2 3\n4 5,25 -6",
        "sep=;\n1,5;2;3\n4;5,25;-6",
        "1.5\t\t2\t3\n4\t5.25\t\t\t-6",
        "1.5 2\t3\n4 5.25\t-6",
        "  1.5e0   +2   3.\n  4  5.25  \u22126",
        '"1.5,2,3"\n"4,5.25,-6"',
        "1.5 2 3;\n4 5.25 -6;",
        ",1.5,2,3\n,4,5.25,-6",
        "1.5 2 3 # first\n#9 9 9\n4 5.25 -6",
        "#9 9 9 9\n1.5 2 3 0\n4 5.25 -6 0",
        "P1,1.5,2,3\nP2,4,5.25,-6",
        "colour,x,y,z\n#000000,1.5,2,3\n#ff8000,4,5.25,-6",
        "name x y z\nA 1.5 2 3\n# 7 8 9\nB 4 5.25 -6",
        "1\n1.5 2 3\n0\n1\n4 5.25 -6",
        "1,,\n1.5,2,3\n1,,\n4,5.25,-6",
        "//X Y Z\n2\n1.5 2 3\n4 5.25 -6",
        "# z y x\n3,2,1.5\n-6,5.25,4",
        "# Columns: z y x\n3 2 1.5\n-6 5.25 4",
        "# x y z\n1.5 2 3 7 8\n4 5.25 -6 7 8",
        "# the x y z values\n1.5 2 3 7 8\n4 5.25 -6 7 8",
        "# time tx ty tz qx qy qz qw\n0.5 1.5 2 3 0 0 0 1\n0.7 4 5.25 -6 0 0 0 1",
        "%time,field.x,field.y,field.z\n0.5,1.5,2,3\n0.7,4,5.25,-6",
        "%field.pose.orientation.x,field.pose.position.x,field.pose.position.y,"
        "field.pose.position.z\n0,1.5,2,3\n0,4,5.25,-6",
        "Time X1 Y1 Z1\n0.5 1.5 2 3\n0.7 4 5.25 -6",
        "# my first scan\n1.5 2 3\n4 5.25 -6",
        "# scan of the hall\n1.5 2 3 7\n4 5.25 -6 7",
        ",0,1,2\na,1.5,2,3\nb,4,5.25,-6",
        "Point cloud export\n1.5 2 3\n4 5.25 -6",
        "Origin: 0 0 0\nMade on 1 2 2024\n1.5 2 3\n4 5.25 -6",
        "Points,2,\n1.5,2,3\n4,5.25,-6",
        "Origin,7,8,9\nx,y,z\n1.5,2,3\n4,5.25,-6",
        "x,y,z\n-,-,-\n1.5,2,3\nx,y,z\n4,5.25,-6",
        ",x,y,z\n0,1.5,2,3\n1,4,5.25,-6",
        ",0,1,2\n0,1.5,2,3\n1,4,5.25,-6",
        "0,1,2\n1.5,2.0,3.0\n4.0,5.25,-6.0",
        '"x" "y" "z"\n"1" 1.5 2 3\n"2" 4 5.25 -6',
        "Point ID   X     Y     Z\n17   1.5   2   3\n12   4   5.25   -6",
        '"Normals:0","Points:0","Points:1","Points:2"\n0,1.5,2,3\n0,4,5.25,-6',
        "nx,normal_y,pos_x,pos_y,pos_z\n0,0,1.5,2,3\n0,0,4,5.25,-6",
        "lat,lon,N,E,H\n50,8,2,1.5,3\n50,8,5.25,4,-6",
        "| x | y | z |\n|---|---|---|\n| 1.5 | 2 | 3 |\n| 4 | 5.25 | -6 |",
        'x,y,z,note\n1.5,2,3,"two\nlines"\n4,5.25,-6,5" pipe',
        'x,y,z,note\n1.5,2,3,"ends a line\n"\n4,5.25,-6,"a\nb, "',
        pytest.param(" " * 60_000 + "title\n1.5 2 3\n4 5.25 -6", id="far title"),
        '1.5,2,3,"\n4,5.25,-6,"',
        "x,y,z,from\n1.5,2,3,a\n4,5.25,-6,b",
        'note,x,y,z\n"two\nlines",1.5,2,3\nb,4,5.25,-6',
    ],
)
def test_habits_of_other_programs(table, text):
    assert table(text).stored.tolist() == POINTS


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("1;2;3\n" * 20_000 + "1,5;2,125;3", [1.5, 2.125, 3]),
        ("1,234\t2,345\t3,456\n" * 50 + "0,125\t2,345\t3,456", [0.125, 2.345, 3.456]),
        ("1,234\t2,345\t3,456\n" * 50 + "1,234.5\t2,345\t3", [1234.5, 2345, 3]),
        ("1.234;2.345;3.456\n" * 50 + "1.234,5;2.345;3", [1234.5, 2345, 3]),
        ("1,234;2,345;3,456", [1.234, 2.345, 3.456]),
        ("1.234;2.345;3.456", [1.234, 2.345, 3.456]),
        ("1,-5,2,255,0,0", [1, -5, 2]),
        ("x,y,z,r,g,b\n1,5,2,5,3,5", [1, 5, 2]),
        ("0 0 0 7\n1 0 0 7\n2 0 0 7\n0 1 0 7", [0, 1, 0]),
        ("x,y,z\n0,1,2\n3,4,5", [3, 4, 5]),
        ("0 1 2 255 0 0\n3 4 5 255 0 0", [3, 4, 5]),
        ("".join(f"{x} {y} {z} 9 8 7\n" for z, y, x in np.ndindex(3, 4, 9)), [8, 3, 2]),
        ("".join(f"{x} {y} {x * y}.5 0.5\n" for y, x in np.ndindex(2, 9)), [8, 1, 8.5]),
    ],
    ids=range(13),
)
def test_the_whole_file_settles_what_its_first_row_cannot(table, text, last):
    cloud = table(text)
    assert cloud.stored[-1].tolist() == last
    assert len(cloud.stored) == sum(line[0].isdigit() for line in text.splitlines())


@pytest.mark.parametrize("gap", ["", "nan", "NA", "#N/A", "-1.#IND", "-inf"])
@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_row_with_a_gap_keeps_its_place(table, gap, separator):
    cloud = table(f"{gap},2,3,7\n4,5,6,8\n,,,\n7,{gap},9,9\n".replace(",", separator))
    assert cloud.finite.tolist() == [False, True, False]
    assert (cloud.xyz.tolist(), listed(cloud)) == ([[4, 5, 6]], {"column_4": [7, 8, 9]})


MANY = "0.5 2 3\n" * 20_000
REFUSED = {
    "\n": "empty",
    "x,y,z\n": "no rows of points",
    "1 2\n3 4": "no rows of points",
    "H\udcf6he\n1 2 3": "not UTF-8",
    "1 " * 70_000: "A line has over",
    ("0.5 " * 50 + "\n") * 3: "3 rows of 50 cells",
    "1,5,2,5,3,5": "decimal mark",
    "x,y,z\n1,5,2,5,3,5": "decimal mark",
    "636,110.3,849,345.05,512.1": "thousands mark",
    "1,234\t512\t3,456": "Line 1 has 1,234.*decimals or for thousands",
    "1,5;2;3\n1.234;2;3": "Line 2 has 1.234.*decimals or for thousands",
    "1 0.5 0.5 0.5\n2 0.5 0.5 0.5": "x or a point number",
    "101 0.5 0.5 0.5\n7 0.5 0.5 0.5\n30 0.5 0.5 0.5": "x or a point number",
    "0,5,8,2\n1,7,3,9\n2,1,4,4\n" * 2: "x or a point number",
    "1,5,8,2,TOPO\n1,7,3,9,TOPO\n2,1,4,4,TOPO\n3,6,2,7,TOPO": "x or a point number",
    "9 0.5 0.5 0.5\n7 0.5 0.5 0.5\n9 0.5 0.5 0.5": "x or a point number",
    "1,5,8,2\n2,7,3,9\n,1,4,4\n3,6,2,7": "x or a point number",
    "".join(f"{n} {n // 4} {n % 4} 0\n" for n in range(16)) * 2: "x or a point number",
    "0,1,2\n31,10,12\n82,32,27": "a point or pandas' column numbers",
    "0,1,2,label\n1.5,2.5,3.5,7\n1.5,2.5,3.5,7": "a point or pandas' column numbers",
    "# time ax ay az\n0.5 1 2 3": "does not say which columns",
    "Time ax ay az\n1\n0.5 1 2 3": "does not say which columns",
    "# x1 y1 z1 x2 y2 z2\n1 2 3 4 5 6": "does not say which columns",
    "# time x1 y1\n1 2 3": "does not say which columns",
    ",,,9,9,9\n" * 20 + "1.5,2,3,9,9,9": "Column 1 is empty at first",
    "a,b,c\n1,2,3": "does not say which columns",
    "a b c\n1 2 3": "does not say which columns",
    "x,y,intensity\n1,2,3": "does not say which columns",
    "# r theta phi\n1 2 3": "does not say which columns",
    "Northing easting depth\n1 2 3": "does not say which columns",
    "x,y,z,X\n1,2,3,4": "Two columns are named 'x'",
    "x,y,z\n7,1.5,2,3": "3 names, but the rows have 4",
    "1 2\n4 5 6\n7 8 9": "Line 1 has 2 cells",
    "1 2 3\n4,5,6\n7,8,9": "Line 1 has 1 cell",
    "1 2 3 4\n4 5 6\n7 8 9": "Line 1 has 4 cells",
    "1.5x 2 3\n4 5 6": "Line 1 has '1.5x'",
    "about 1,2,3,4\n4,5,6,7\n4,5,6,7": "Line 1 has 'about 1'",
    "#REF!,2,3\n4,5,6": "Line 1 has '#REF!'",
    "x,y,z\n\na,b,c\n4,5,6": "Line 3 has 'a'",
    "x,y,z\n1,,3\n1_0,2,3\n4,5,6": "Line 3 has '1_0'",
    MANY + "4 5": "Line 20,001 has 2 cells",
    MANY + "4": "Line 20,001 has 1 cell",
    MANY + "4,5 5 6": "Line 20,001 has '4,5'",
    "3\n1 2 3\n4 5 6\n": "Line 3 ends the rows 1 short",
    "2\n1 2 3\n1\n4 5 6\n": "Line 2 ends the rows 1 short",
}


@pytest.mark.parametrize("text", REFUSED, ids=range(len(REFUSED)))
def test_a_refusal_names_the_file_and_the_cause(table, text):
    with pytest.raises(UserError, match=rf"a\.txt: .*{REFUSED[text]}"):
        table(text)


def test_an_open_quote_swallows_no_rows(table):
    assert table('1.5,2,3,"a\n4,5.25,-6,b\n').stored.tolist() == POINTS


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("x,y,z", None),
        ("# x y z (mm)", (0.001,) * 3),
        ("Easting (ft),Northing (ft),Elevation", (0.3048,) * 3),
        ("X [mm],Y [mm],Z [mm]", (0.001,) * 3),
        ("x_cm,y_cm,z_cm", (0.01,) * 3),
        ("x,y,z\nmm,mm,m", (0.001, 0.001, 1)),
        ("Northing (US ft),Easting (US ft),Elevation (m)", (1200 / 3937, 1200 / 3937, 1)),
        ("lat,lon,alt (ft)", (NAN, NAN, 0.3048)),
        ("x (°),y (°),z", (NAN, NAN, 1)),
    ],
)
def test_the_unit_comes_from_the_header(table, header, unit):
    np.testing.assert_equal(table(f"{header}\n1,2,3").unit, unit)


@pytest.mark.parametrize(
    ("text", "suffix", "fields"),
    [
        ("1 2 3 -9 10 20 30", ".pts", dict(column_4=-9, red=10, green=20, blue=30)),
        ("1 2 3 10 20 30", ".xyz", dict(red=10, green=20, blue=30)),
        ("1 2 3 0 0 1", ".xyz", dict(column_4=0, column_5=0, column_6=1)),
        ("1 2 3 0 0.2 1", ".xyzrgb", dict(red=0, green=51, blue=255)),
        ("1 2 3 1.0 0.0 0.0", ".xyzrgb", dict(red=255, green=0, blue=0)),
        ("//X Y Z Rf Gf Bf\n1 2 3 0 0.2 1", ".txt", dict(red=0, green=51, blue=255)),
        ("x,y,z,r,g,b\n1,2,3,65535,512,0", ".csv", dict(red=255, green=2, blue=0)),
        ("x,y,z,code,n,f\n01,2,3,007,0,0.5", ".csv", dict(code="007", n=0, f=0.5)),
        ("# X, Y, Z, ERROR, ID\n1 2 3 0.5 7", ".txt", dict(error=0.5, id=7)),
        ("1 2 3 0 0.5 1", ".xyzn", dict(nx=0, ny=0.5, nz=1)),
        (
            "B,x,y,z,G,R,Class\n9,1,2,3,8,7,2.0",
            ".csv",
            {"blue": 9, "green": 8, "red": 7, "class": 2},
        ),
        ("x y z t t\n1 2 3 1700000000123456789 0.5", ".txt", dict(t=1700000000123456789, t_5=0.5)),
        ("x;y;z;Kind\n1,5;2;3;Ba\u0308ume,\xa01.5", ".csv", dict(kind="Bäume, 1.5")),
    ],
)
def test_fields_get_names_and_types(table, text, suffix, fields):
    cloud = table(text, suffix)
    assert repr(listed(cloud)) == repr({name: [value] for name, value in fields.items()})
    assert "red" not in fields or cloud.fields["red"].dtype == np.uint8


@pytest.mark.parametrize(
    ("unit", "header"),
    [
        (None, "x,y,z"),
        ((0.001, 0.001, 1), "x (mm),y (mm),z (m)"),
        ((1200 / 3937, 1200 / 3937, 0.3048), "x (us-ft),y (us-ft),z (ft)"),
        ((NAN, NAN, 0.0254), "x (deg),y (deg),z (in)"),
        ((1e-6, 1000, 0.9144), "x (1e-06 m),y (1000 m),z (0.9144 m)"),
    ],
)
def test_a_written_table_keeps_its_unit_and_codes(tmp_path, unit, header):
    path, codes = tmp_path / "a.csv", ["007", "12"]
    write_points(path, Cloud(np.array(POINTS), {"code": np.array(codes)}, unit=unit))
    assert path.read_text().startswith(f"{header},code\n")
    cloud = read_points(path)
    np.testing.assert_equal(cloud.unit, unit)
    assert (cloud.stored.tolist(), listed(cloud)) == (POINTS, {"code": codes})


@pytest.mark.parametrize(
    ("head", "row", "holds"),
    [
        ("name,x,y,z\n", "a,1,2,3", True),
        ("", "P1,1.5,2,3", True),
        ("a|b|c\n", "1|2|3", True),  # to be refused aloud
        ("", "chair/0001.ply 2", False),
        ("", "road 128 64 128", False),
        ("file,width,depth,mass\n", "a.ply,1.5,2,3", False),
        ("", "", False),
    ],
)
def test_points_are_told_from_lists(tmp_path, head, row, holds):
    (tmp_path / "test.csv").write_text(head + f"{row}\n" * 1000)
    assert holds_points(tmp_path / "test.csv", surely=True) == holds


def test_a_column_may_change_late(table):
    cloud = table("id,x,y,z,weight\n" + "7,1,2,3,\n" * 10_000 + "CP1,1,2,3,0.5\n")
    assert cloud.fields["id"].tolist() == ["7"] * 10_000 + ["CP1"]
    np.testing.assert_equal(cloud.fields["weight"], [NAN] * 10_000 + [0.5])
