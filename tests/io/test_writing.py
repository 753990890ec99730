import csv
import resource
import struct
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pypcd4
import pyproj
import pytest
import trimesh
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mpp.errors import UserError
from mpp.io.cloud import COLOURS, Cloud
from mpp.io.outputs import check_apart
from mpp.io.reading import read_points
from mpp.io.writing import WRITABLE, find_writer, write_points
from tests.support import SAMPLES

REAL = SAMPLES / "formats/las"
POINTS = np.array([[3.5, 5_000_000.01, 1], [2, 5_000_000.02, 0], [2, 5_000_000.03, 0.25]])
LABELS = np.array([-1, 32, 70_000])


def columns_by_library(path):
    if path.suffix == ".ply":
        return trimesh.load(path, process=False).metadata["_ply_raw"]["vertex"]["data"]
    if path.suffix == ".pcd":
        return pypcd4.PointCloud.from_path(path).pc_data
    if path.suffix == ".csv":
        return np.genfromtxt(path, delimiter=",", names=True, ndmin=1)
    if path.suffix == ".npz":
        with np.load(path) as content:
            return dict(zip("xyz", content["points"].T, strict=True), **content)
    return laspy.read(path)


@st.composite
def clouds(draw):
    length = draw(st.integers(1, 6))
    near = draw(arrays("f8", (length, 3), elements=st.floats(-100, 100)))
    points = (near + draw(st.sampled_from([0, 5e6]))).astype(draw(st.sampled_from(["f4", "f8"])))
    kind = draw(st.sampled_from(["?", "i1", "u2", ">i4", "u4", "f2", "f4", "f8"]))
    fields = {name: draw(arrays("u1", length)) for name in COLOURS}
    fields["value"] = draw(arrays(kind, length, elements=dict(allow_nan=False)))
    return Cloud(points, fields)


@pytest.mark.parametrize("suffix", WRITABLE)
@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(cloud=clouds())
def test_what_is_written_reads_back(tmp_path_factory, suffix, cloud):
    path, labels = tmp_path_factory.getbasetemp() / f"a{suffix}", np.resize(LABELS, len(cloud.xyz))
    write_points(path, cloud, {"label": labels}, ["a comment"])
    back, theirs = read_points(path), columns_by_library(path)
    tolerance = 1e-7 if suffix in (".las", ".laz") else 0
    for points in back.stored, np.column_stack([theirs[axis] for axis in "xyz"]):
        np.testing.assert_allclose(points, cloud.stored, rtol=0, atol=tolerance)
    for name, values in (cloud.fields | {"label": labels}).items():
        np.testing.assert_array_equal(back.fields[name], values)
        if name not in COLOURS:
            np.testing.assert_array_equal(theirs[name], values)


@pytest.mark.parametrize("suffix", WRITABLE)
def test_no_field_is_lost_to_a_name(tmp_path, suffix):
    own = {"label": LABELS + 1, "source_label": LABELS + 2, "intensity": LABELS / 2}
    write_points(tmp_path / f"a{suffix}", Cloud(POINTS, own), {"label": LABELS})
    fields = read_points(tmp_path / f"a{suffix}").fields
    intensity = fields.get("source_intensity", fields["intensity"])  # LAS's own holds no fractions
    assert [fields[f"{'source_' * n}label"][0] for n in range(3)] == [-1, 1, 0]
    assert intensity.tolist() == [-0.5, 16, 35_000]


@pytest.mark.parametrize("suffix", [".ply", ".npz"])
def test_faces_are_kept(tmp_path, suffix):
    write_points(tmp_path / f"a{suffix}", Cloud(POINTS, faces=np.array([[2, 0, 1]])))
    assert read_points(tmp_path / f"a{suffix}").faces.tolist() == [[2, 0, 1]]


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".csv", ".npz"])
def test_dropped_points_keep_their_rows(tmp_path, suffix):
    write_points(tmp_path / f"a{suffix}", Cloud(POINTS * [[1], [np.nan], [1]]), {"label": LABELS})
    back = read_points(tmp_path / f"a{suffix}")
    assert back.fields["label"][back.finite].tolist() == [-1, 70_000]


def assert_copied(source, out, renamed=()):
    old, new = laspy.read(source), laspy.read(out)
    for name in "version", "scales", "offsets", "uuid", "system_identifier":
        np.testing.assert_equal(getattr(new.header, name), getattr(old.header, name))
    assert old.header.creation_date in (new.header.creation_date, None)
    assert new.header.parse_crs() == old.header.parse_crs()
    for name in old.points.array.dtype.names:
        kept = new.points.array[f"source_{name}" if name in renamed else name]
        assert kept.tobytes() == old.points.array[name].tobytes(), name
    assert new["label"].tolist() == np.resize(LABELS, len(old.points)).tolist()
    return new


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_las_to_las_is_a_copy_with_more_dimensions(tmp_path, suffix):
    source, out = tmp_path / "in.las", tmp_path / f"out{suffix}"
    las = laspy.create(point_format=3)
    las.header.add_crs(pyproj.CRS("EPSG:2903"))
    las.header.system_identifier = "Tür".encode("latin1")
    las.vlrs.append(laspy.VLR("own", 7, "", b"kept"))
    scaled = laspy.ExtraBytesParams("height", "i2", scales=[0.1], offsets=[3.0])
    las.add_extra_dims([laspy.ExtraBytesParams("label", "u1"), scaled])
    las.xyz, las.red, las.intensity = POINTS, [65535, 300, 1], [4, 5, 6]
    las.label, las.height = [1, 2, 3], [0.3, 7.7, -1]
    with laspy.open(source, "w", header=las.header, encoding_errors="ignore") as writer:
        writer.write_points(las.points)
    cloud = read_points(source)
    assert cloud.fields["height"] == pytest.approx([0.3, 7.7, -1])
    write_points(out, cloud, {"label": LABELS, "intensity": np.arange(3)})
    new = assert_copied(source, out, renamed=("label", "intensity"))
    assert new.vlrs.get_by_id("own")[0].record_data == b"kept"
    assert new.intensity.tolist() == [0, 1, 2]
    assert new.header.are_points_compressed == (suffix == ".laz")
    with pytest.raises(UserError, match="'classification' cannot hold"):
        write_points(out, cloud, {"classification": np.array([0, 1, 32])})
    write_points(out, replace(cloud, stored=POINTS + 1))
    np.testing.assert_allclose(laspy.read(out).xyz, POINTS + 1, rtol=0, atol=1e-8)


@pytest.mark.skipif(not REAL.is_dir(), reason="other projects' sample files are not at hand")
def test_other_projects_las_files_are_copied(tmp_path):
    for source in REAL.iterdir():
        cloud, out = read_points(source), tmp_path / source.name
        write_points(out, cloud, {"label": np.resize(LABELS, len(cloud.stored))}, ["0 floor"])
        assert set(assert_copied(source, out).point_format.dimension_names) == {
            *cloud.fields,
            *"XYZ",
            "label",
        }


@pytest.mark.parametrize(("old", "new"), [(0, 2), (1, 3), (4, 5), (6, 7), (9, 10)])
def test_new_colours_are_las_colours(tmp_path, old, new):
    las = laspy.create(point_format=old)
    las.header.add_crs(pyproj.CRS("EPSG:2903"))
    las.add_extra_dims([laspy.ExtraBytesParams("time", "i8", scales=[0.1], offsets=[3.0])])
    las.xyz, las.classification, las.withheld = POINTS, [1, 2, 31], [0, 1, 0]
    las.points.array["time"] = LABELS + 2**60
    las.write(source := tmp_path / "in.las")
    fields = dict.fromkeys(COLOURS, np.uint8([0, 1, 255])) | {"label": LABELS}
    write_points(tmp_path / "out.laz", read_points(source), fields)
    out = assert_copied(source, tmp_path / "out.laz")
    assert out.point_format.id == new and out.green.tolist() == [0, 257, 65535]
    assert list(out.point_format.extra_dimension_names) == ["time", "label"]


@pytest.mark.parametrize("suffix", WRITABLE)
@pytest.mark.parametrize("source", ["in.ply", "in.las"])
def test_deep_colours_are_kept(tmp_path, source, suffix):
    deep, out = np.uint16([30633, 65535, 1]), tmp_path / f"out{suffix}"
    write_points(tmp_path / source, Cloud(POINTS, dict.fromkeys(COLOURS, deep)))
    write_points(out, cloud := read_points(tmp_path / source), {"label": LABELS})
    beside = suffix == ".pcd" or (source, suffix) == ("in.las", ".ply")
    assert columns_by_library(out)["source_blue" if beside else "blue"].tolist() == deep.tolist()
    assert read_points(out).fields["blue"].tolist() == [119, 255, 0]
    if source == "in.ply":
        write_points(out, replace(cloud, fields=dict.fromkeys(COLOURS, np.uint8([1, 2, 3]))))
        assert read_points(out).fields["blue"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".npz", ".las"])
@pytest.mark.parametrize("unit", [None, (1200 / 3937, 1200 / 3937, 1), (np.nan, np.nan, 1)])
def test_the_unit_is_kept(tmp_path, suffix, unit):
    cloud = Cloud(POINTS, unit=unit)
    for name in "first", "second":
        write_points(path := tmp_path / f"{name}{suffix}", cloud, comments=["a comment"])
        np.testing.assert_equal((cloud := read_points(path)).unit, unit)
    assert "metres_per_unit" not in cloud.fields


def test_pcd_to_pcd_keeps_the_grid_and_the_viewpoint(tmp_path):
    header = "# mine|FIELDS x y z|SIZE 4 4 4|TYPE F F F|WIDTH 2|HEIGHT 2|VIEWPOINT 1 2 3.5 0 1 0 0|"
    text = header + "POINTS 4|DATA ascii|0 0 1|nan nan nan|0 1 1|1 1 1"
    (tmp_path / "in.pcd").write_text(text.replace("|", "\n"))
    cloud, out = read_points(tmp_path / "in.pcd"), tmp_path / "out.pcd"
    write_points(out, cloud, {"label": np.arange(4)})
    kept = pypcd4.PointCloud.from_path(out).metadata
    assert (kept.width, kept.height, kept.viewpoint) == (2, 2, (1, 2, 3.5, 0, 1, 0, 0))
    assert out.read_bytes().startswith(b"# mine\n")
    write_points(out, replace(cloud, stored=cloud.xyz))
    assert pypcd4.PointCloud.from_path(out).metadata.height == 1


@pytest.mark.parametrize("encoding", ["ascii", "binary_big_endian"])
@pytest.mark.parametrize("sizes", [[3], [4, 4], [4, 3], [0], [2, 0, 3]])
def test_ply_to_ply_keeps_the_other_elements(tmp_path, encoding, sizes):
    others = (
        f"element face {len(sizes)}|property list uchar int vertex_indices|"
        "property list uchar float texcoord|property short part|"
        "element edge 1|property int vertex1|property int vertex2|end_header|"
    ).replace("|", "\n")
    header = (
        f"ply|format {encoding} 1.0|comment TextureFile Tür  1.png|comment label 0 old|"
        "element vertex 4|property float x|property float y|property float z|property uchar label|"
    ).replace("|", "\n")
    rows = [("3fB", x, y, 0, 7) for x, y in [(0, 0), (1, 0), (1, 1), (0, 1)]]
    rows += [(f"B{n}iB{2 * n}fh", n, *range(n), 2 * n, *[0.25] * 2 * n, -n) for n in sizes]
    rows += [("ii", 0, 1)]
    body = b"".join(struct.pack(">" + row[0], *row[1:]) for row in rows)
    if encoding == "ascii":
        body = "".join(" ".join(map(str, row[1:])) + "\n" for row in rows).encode()
    (tmp_path / "in.ply").write_bytes((header + others).encode() + body)
    cloud, out = read_points(tmp_path / "in.ply"), tmp_path / "out.ply"
    write_points(out, cloud, {"label": np.uint8([9] * 4)}, ["label 0 new"])
    rows[:4] = [("3fBB", *row[1:], 9) for row in rows[:4]]
    body = b"".join(struct.pack("<" + row[0], *row[1:]) for row in rows)
    assert out.read_bytes().endswith(others.encode() + body)
    comments = "TextureFile Tür  1.png", "source_label 0 old", "label 0 new"
    assert "".join(f"comment {text}\n" for text in comments).encode() in out.read_bytes()
    write_points(out, replace(cloud, faces=np.array([[3, 2, 1]])))
    assert read_points(out).faces.tolist() == [[3, 2, 1]]


def test_comments_stay_comments(tmp_path):
    comments = ["0 floor", "a\nelement vertex 9\r\nend_header\n", "end_header", "Tür\u2028\0", ""]
    write_points(tmp_path / "a.ply", Cloud(POINTS), comments=comments)
    header = (tmp_path / "a.ply").read_bytes().split(b"end_header")[0].decode("ascii")
    lines = [line[8:] for line in header.splitlines() if line.startswith("comment ")]
    assert [line.encode().decode("unicode_escape") for line in lines] == comments
    assert columns_by_library(tmp_path / "a.ply")["x"].tolist() == [3.5, 2, 2]


def test_text_stays_text(tmp_path):
    cloud = Cloud(POINTS, {"=a": np.array(["=1+1", 'a,"b"', "Tür"], object)})
    write_points(tmp_path / "a.csv", cloud)
    rows = csv.reader((tmp_path / "a.csv").read_text("utf-8").splitlines())
    assert [row[3] for row in rows] == ["'=a", "'=1+1", 'a,"b"', "Tür"]
    write_points(tmp_path / "a.npz", cloud)
    assert read_points(tmp_path / "a.npz").fields["=a"].tolist() == cloud.fields["=a"].tolist()


def test_no_cell_is_a_formula_under_any_separator(tmp_path):
    texts = ["=1", " +1", "\t=1", "\r@a", "a;=1", "a\t-1", "a\n=1", 'a;"=1', "\uff1d1"]
    write_points(tmp_path / "a.csv", Cloud(np.ones((9, 3)), {"a;=1": np.array(texts)}))
    for separator in ",;\t":
        with (tmp_path / "a.csv").open(newline="", encoding="utf-8") as file:
            cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith((*"=+-@\uff1d",))]


ODD_NAMES = ["_", "", "a b", "a_b", "a/b", "a\\b", "end_header", "list", "DATA", "#", "from"]
ODD_NAMES += ["points", "header", "offsets", "scales"]
ODD_NAMES += ["Points", "faces", "metres_per_unit", "a\nproperty int b", "a\0b", 'a,"b', "Tür"]


@pytest.mark.parametrize("suffix", WRITABLE)
@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@given(names=st.lists(st.text("a_ ,;|#\"'\r\n\t1é\u2028", max_size=5), max_size=4, unique=True))
@example(names=ODD_NAMES)
def test_no_name_breaks_a_header_or_loses_its_field(tmp_path_factory, suffix, names):
    path = tmp_path_factory.getbasetemp() / f"names{suffix}"
    fields = {name: np.int32([7, 8, 9]) + 10 * at for at, name in enumerate(names)}
    write_points(path, Cloud(POINTS), fields, [f"label 0 {name}" for name in names])
    back = read_points(path)
    np.testing.assert_allclose(back.stored, POINTS, rtol=0, atol=1e-8)
    found = [values.tolist() for values in back.fields.values()]
    assert all(values.tolist() in found for values in fields.values())
    if suffix in (".ply", ".pcd"):
        assert columns_by_library(path).tolist()[0][3:] == tuple(v[0] for v in fields.values())


@pytest.mark.parametrize("suffix", WRITABLE)
def test_a_full_disk_is_named_and_leaves_the_old_file(tmp_path, suffix):
    (path := tmp_path / f"a{suffix}").write_text("old")
    cloud = Cloud(np.random.default_rng(0).random((20_000, 3)))
    find_writer(path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(UserError, match=rf"a\{suffix}: File too large. Make room"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
        try:
            write_points(path, cloud)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_las_to_las_has_the_cloud_s_changes_and_needs_no_source(tmp_path):
    write_points(source := tmp_path / "in.las", Cloud(POINTS, {"intensity": np.arange(3)}))
    cloud = read_points(source)
    cloud = replace(cloud, fields=cloud.fields | {"intensity": np.uint16([7, 8, 9])})
    for _ in range(2):
        write_points(tmp_path / "out.las", cloud)
        assert laspy.read(tmp_path / "out.las").intensity.tolist() == [7, 8, 9]
        source.unlink(missing_ok=True)


def test_wide_fields_and_odd_names_become_columns(tmp_path):
    write_points(tmp_path / "a.ply", Cloud(POINTS, {"gps time": LABELS}), {"f": POINTS[:, :2]})
    assert columns_by_library(tmp_path / "a.ply").dtype.names[3:] == ("gps_time", "f_0", "f_1")


@pytest.mark.parametrize(
    ("name", "cloud", "fields", "cause"),
    [
        ("a.ply", Cloud(POINTS), {"label": LABELS[:2]}, "for 3 points"),
        ("a.ply", Cloud(POINTS), {"time": LABELS + 2**60}, "exactly"),
        ("a.pcd", Cloud(POINTS), {"name": np.array(["a"] * 3)}, "is text"),
        ("a.las", Cloud(POINTS * np.nan), {}, "not finite"),
        ("a.csv", Cloud(POINTS, {"own": LABELS[:2]}), {}, "for 3 points"),
        ("a.npz", Cloud(POINTS[:0]), {}, "N above 0"),
        ("a.pcd", Cloud(POINTS[:, :2]), {}, r"Give \(N, 3\)"),
        ("a.obj", Cloud(POINTS), {}, "should end in"),
    ],
)
def test_a_failed_write_leaves_the_old_file(tmp_path, name, cloud, fields, cause):
    (tmp_path / name).write_text("old")
    with pytest.raises(UserError, match=f"{name}.*{cause}"):
        write_points(tmp_path / name, cloud, fields)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "name", ["in/a.ply", "in/../in/a.ply", "absent/../in/a.ply", "soft.ply", "hard.ply", "to/a.ply"]
)
def test_the_input_is_never_replaced(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_points(source := tmp_path / "in/a.ply", Cloud(POINTS))
    Path("soft.ply").symlink_to(source)
    Path("hard.ply").hardlink_to(source)
    Path("to").symlink_to("in")
    for spelling in source, "soft.ply":
        with pytest.raises(UserError, match="would replace the input"):
            write_points(name, read_points(spelling), {"label": LABELS})
    assert not read_points(source).fields


def test_two_outputs_are_never_one_file(tmp_path):
    check_apart([tmp_path / "a.ply"], tmp_path / "b.ply", tmp_path / "c.ply")
    with pytest.raises(UserError, match="would replace another output"):
        check_apart([], tmp_path / "b.ply", tmp_path / "new/../B.ply")
