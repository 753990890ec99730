import json
import struct
import sys
import tomllib

import h5py
import laspy
import numpy as np
import pyproj
import pytest
import torch
import trimesh
from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct, WktCoordinateSystemVlr

from mpp.errors import EXTRAS, UserError
from mpp.io.reading import as_cloud, read_points
from tests.io.samples import mesh_text
from tests.support import ROOT, SAMPLES

REAL = SAMPLES / "formats"
POINTS = np.random.default_rng(0).normal(size=(60, 3)).astype(np.float32)
US_FOOT = 1200 / 3937
TRIANGLE = mesh_text("ply", np.eye(3), [[0, 1, 2]])


@pytest.fixture
def read(tmp_path):
    def saved_and_read(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_points(tmp_path / name)

    return saved_and_read


def colours(cloud):
    table = np.stack([cloud.fields[name] for name in ("red", "green", "blue")], 1)
    assert table.dtype == np.uint8
    return table.tolist()


def las_of(points=POINTS, point_format=3, **dimensions):
    las = laspy.create(point_format=point_format)
    las.xyz = points
    for name, values in dimensions.items():
        las[name] = values
    return las


@pytest.mark.skipif(not REAL.is_dir(), reason="other projects' sample files are not at hand")
def test_other_projects_files_agree_with_their_records():
    records = json.loads((REAL / "expected.json").read_text())
    assert len(records) == 49
    for name, record in records.items():
        cloud = read_points(REAL / name)
        found = dict(count=len(cloud.xyz), stored=len(cloud.stored), xyz_dtype=cloud.xyz.dtype)
        found |= dict(min=cloud.xyz.min(0).tolist(), max=cloud.xyz.max(0).tolist())
        found["triangles"] = 0 if cloud.faces is None else len(cloud.faces)
        assert found | record == record | found, name
        assert found["triangles"] >= record.get("faces", 0), name


@pytest.mark.parametrize("order", ["little", "big", "ascii"])
@pytest.mark.parametrize("polygons", [[[0, 1, 2]], [[0, 1, 2, 3], [2, 3, 4], [4, 3, 2, 1, 0]]])
def test_ply_quirks(read, order, polygons):
    """The mixed faces fill as many bytes as three quads, and the body starts with a line feed."""
    encoding = "ascii" if order == "ascii" else f"binary_{order}_endian"
    header = (
        f"ply|format {encoding} 1.0|comment Tür end_header|obj_info a||element vertex 5|"
        "property uchar label|property double Z|property double Y|property double X|"
        f"element face {len(polygons)}|property list uchar int vertex_index|"
        "element edge 1|property int vertex1|property int vertex2|end_header|"
    )
    rows = [("Bddd", 10, i, 5e6 + i / 100, -i) for i in range(5)]
    rows += [(f"B{len(corners)}i", len(corners), *corners) for corners in polygons] + [("ii", 0, 1)]
    if order == "ascii":
        body = "".join(" ".join(map(str, row[1:])) + "\r\n" for row in rows).encode()
    else:
        body = b"".join(struct.pack("<>"[order == "big"] + row[0], *row[1:]) for row in rows)
    cloud = read("a.PLY", header.replace("|", "\r\n").encode("latin1") + body)
    assert cloud.stored.tolist() == [[-i, 5e6 + i / 100, i] for i in range(5)]
    assert cloud.fields["label"].tolist() == [10] * 5 and cloud.fields["label"].dtype == np.uint8
    assert len(cloud.faces) == sum(len(corners) - 2 for corners in polygons)
    assert sorted(polygons[len(polygons) // 2]) in np.sort(cloud.faces).tolist()


@pytest.mark.parametrize("suffix", ["obj", "off", "ply"])
@pytest.mark.parametrize("seed", range(4))
def test_concave_polygons_are_not_filled_in(read, suffix, seed):
    """An L, a dart and a triangle, turned, far off, either way round and from any first corner."""
    flat = np.array([[2, 1], [1, 1], [1, 2], [0, 2], [0, 0], [2, 0], [0.5, 0.5]])
    turn = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    points, way = flat @ turn[:2] + 5e6, (-1) ** seed
    shapes = [([0, 1, 2, 3, 4, 5], 3), ([5, 6, 3, 4], 1), ([4, 5, 3], 2)]  # with their areas
    for chosen in shapes[:1], shapes[1:2] * 2, shapes:
        polygons = [np.roll(corners, seed)[::way].tolist() for corners, _ in chosen]
        cloud = read(f"a.{suffix}", mesh_text(suffix, points, polygons))
        mesh = trimesh.Trimesh(cloud.stored, cloud.faces, process=False)
        assert mesh.area == pytest.approx(sum(area for _, area in chosen))
        assert mesh.face_normals @ np.cross(*turn[:2]) == pytest.approx(way)


@pytest.mark.parametrize("suffix", ["ply", "pcd"])
def test_text_keeps_digits_that_its_declared_float_would_lose(read, suffix):
    def stored(rows):
        if suffix == "ply":
            return read("a.ply", mesh_text("ply", np.array(rows), [])).stored
        header = pcd_header("x y z", "4 4 4", "F F F", "1 1 1", "ascii").decode()
        return read("a.pcd", header + "\n".join(" ".join(map(str, row)) for row in rows)).stored

    for y in 5400001.0791, 5400000.1, 16777217, 5000.0792:
        assert stored([[0.1, 2, 3], [1, y, 3]]).tolist() == [[0.1, 2, 3], [1, y, 3]]
    singles = POINTS[:2] * np.float32([1e-20, 1, 1e5])
    for style in "%g", "%f", "%.4f", "%.7g", "%.8e", "%.12g", "%.17g":
        assert stored(np.char.mod(style, singles)).dtype == np.float32, style


def test_ply_text_keeps_values_that_their_declared_type_would_change(read):
    header = "ply|format ascii 1.0|element vertex 1|property int x|property float y|"
    header += "property float z|property uchar label|property short kept|end_header|"
    cloud = read("a.ply", header.replace("|", "\n") + "0.5 1e300 2 300 7")
    assert cloud.stored.tolist() == [[0.5, 1e300, 2]] and cloud.fields["label"].tolist() == [300]
    assert cloud.fields["kept"].dtype == np.int16


@pytest.mark.parametrize("suffix", ["ply", "off", "obj"])
def test_blank_lines_change_no_mesh(read, suffix):
    text = mesh_text(suffix, POINTS, [[0, 1, 2], [3, 4, 5]])
    plain = read(f"a.{suffix}", text)
    spaced = read(f"b.{suffix}", text.replace("\n", "\r\n \r\n"))
    assert np.array_equal(spaced.xyz, plain.xyz) and spaced.faces.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_obj_has_a_row_for_each_vertex_line(read):
    text = (
        "mtllib none.mtl\nv 9 9 9 1 0 0.2\nv 0 0 0 0 0 0\nv 1 0 0 0 0 0\n v 0 1 \\\n0 0 0 0 # d\n"
        "vt 0 0\nvn 0 0 1\nusemtl a\nf -3/1/1 -2//1 -1/1\nv 0 1 0 0 0 0\nusemtl b\nf 2 3 -1\n"
    )
    cloud = read("a.obj", text.replace("\n", "\r\n"))
    assert cloud.stored.tolist() == [[9, 9, 9], [0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 1, 0]]
    assert cloud.faces.tolist() == [[1, 2, 3], [1, 2, 4]] and colours(cloud)[0] == [255, 0, 51]


def test_off_keeps_normals_and_colours_and_needs_no_faces(read):
    cloud = read("a.off", "CNOFF 2 0 0\n1 2 3 0 0 1 9 8 7 255\n4 5 6 0 1 0 1 2 3 255\n")
    assert cloud.faces is None and cloud.fields["nz"].tolist() == [1, 0]
    assert colours(cloud) == [[9, 8, 7], [1, 2, 3]]


def test_stl_text_from_windows(read, caplog):
    corners = "VERTEX 0 0 0|VERTEX 1 0 0|VERTEX 0 1 0"
    text = f"SOLID Tür|FACET NORMAL -1.#IND 0 0|OUTER LOOP|{corners}|ENDLOOP|ENDFACET|ENDSOLID|"
    cloud = read("a.stl", text.replace("|", "\r\n").encode("latin1"))
    assert cloud.stored.tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0]] and not caplog.text


def pcd_header(fields, size, kind, count, data):
    lines = f"FIELDS {fields}", f"SIZE {size}", f"TYPE {kind}", f"COUNT {count}", "WIDTH 2"
    return "\n".join(["VERSION .5", *lines, "HEIGHT 1", "POINTS 2", f"DATA {data}\n"]).encode()


@pytest.mark.parametrize("padding", [0, 4])
def test_pcd_padding_is_skipped(read, padding):
    counts = f"1 1 1 {padding} 1 4"
    header = pcd_header("x y z _ intensity _", "4 4 4 1 4 1", "F F F U F U", counts, "binary")
    cloud = read("a.pcd", header + struct.pack(f"<3f{padding}xf4x", 1, 2, 3, 7) * 2)
    assert cloud.stored.tolist() == [[1, 2, 3]] * 2
    assert {name: values.tolist() for name, values in cloud.fields.items()} == {"intensity": [7, 7]}


@pytest.mark.parametrize("kind", "FU")
def test_pcd_text_has_packed_colours_and_holes(read, kind):
    rgb = struct.unpack("<f" if kind == "F" else "<I", bytes([3, 2, 1, 0]))[0]
    header = pcd_header("x y z rgb", "4 4 4 4", f"F F F {kind}", "1 1 1 1", "ascii")
    cloud = read("a.pcd", header + f"nan nan nan 0\r\n1  2\t3 {rgb} \r\n".encode())
    assert (cloud.xyz.tolist(), cloud.dropped) == ([[1, 2, 3]], 1)
    assert colours(cloud) == [[0, 0, 0], [1, 2, 3]]


def test_compressed_pcd_holds_a_wide_field_point_by_point(read):
    header = pcd_header("x y z h", "4 4 4 1", "F F F U", "1 1 1 3", "binary_compressed")
    data = struct.pack("<6f6B", *range(12))
    cloud = read("a.pcd", header + struct.pack("<IIB", 31, 30, 29) + data)  # one literal run of LZF
    assert cloud.stored.tolist() == [[0, 2, 4], [1, 3, 5]]
    assert cloud.fields["h"].tolist() == [[6, 7, 8], [9, 10, 11]]


@pytest.mark.parametrize(("red", "expected"), [([255, 7], [255, 7]), ([65535, 255], [255, 0])])
def test_las_colour_depth_is_decided_for_the_file(tmp_path, red, expected):
    las_of(POINTS[:2], red=red, classification=[31, 2], withheld=[0, 1]).write(tmp_path / "a.laz")
    cloud = read_points(tmp_path / "a.laz")
    assert [row[0] for row in colours(cloud)] == expected and cloud.unit is None
    assert cloud.fields["classification"].tolist() == [31, 2]


@pytest.mark.parametrize(
    ("system", "unit"),
    [
        ("EPSG:32617", (1, 1, 1)),
        ("EPSG:2991+6360", (1, 1, US_FOOT)),
        ("EPSG:4326", (np.nan, np.nan, 1)),
        ({1024: 1, 3072: 2903}, (US_FOOT,) * 3),
        ({1024: 1, 2048: 4269, 3072: 32767, 3076: 9002, 4099: 9001}, (0.3048, 0.3048, 1)),
        ({3072: 32617, 4096: 6360}, (1, 1, US_FOOT)),
        ({1024: 2, 2048: 4326}, (np.nan, np.nan, 1)),
        ({1024: 1, 2048: 4269}, None),
    ],
)
def test_las_unit(tmp_path, system, unit):
    las = las_of(point_format=6 if isinstance(system, str) else 3)
    if isinstance(system, str):
        las.header.add_crs(pyproj.CRS(system))
    else:
        las.vlrs.append(record := GeoKeyDirectoryVlr())
        record.geo_keys = [GeoKeyEntryStruct(key, 0, 1, value) for key, value in system.items()]
        record.geo_keys_header.number_of_keys = len(system)
    las.write(tmp_path / "a.las")
    assert read_points(tmp_path / "a.las").unit == pytest.approx(unit, nan_ok=True)


def test_a_las_system_is_wkt_or_nothing(tmp_path):
    las = las_of(point_format=6)
    las.vlrs.append(WktCoordinateSystemVlr("+proj=utm +zone=17 +units=ft"))  # may name files
    las.write(tmp_path / "a.las")
    assert read_points(tmp_path / "a.las").unit is None


@pytest.mark.parametrize("point_format", range(11))
def test_laz_of_several_chunks_agrees_with_laspy(tmp_path, point_format):
    length = 50_001 if point_format in (0, 6) else 60  # a chunk has 50,000
    las_of(np.resize(POINTS, (length, 3)), point_format).write(path := tmp_path / "a.laz")
    assert np.array_equal(read_points(path).stored, laspy.read(path).xyz)


def scan(width):
    """Synthetic: a flat scene in metres, and small values after it."""
    scales = [20, 20, 1, 0.3, 3, 0.1][:width]
    return (np.random.default_rng(1).normal(size=(1200, width)) * scales).astype("<f4")


@pytest.mark.parametrize(("name", "width"), [("a.bin", 4), ("a.pcd.bin", 5)])
def test_scans(read, name, width):
    cloud = read(name, scan(width).tobytes())
    assert np.array_equal(np.column_stack([cloud.stored, *cloud.fields.values()]), scan(width))


@pytest.mark.parametrize("width", [3, 5, 6])
def test_a_scan_of_another_width_is_refused(read, width):
    for length in 100, 1200:
        with pytest.raises(UserError, match=f"seem to have {width} values"):
            read("a.bin", scan(width)[:length].tobytes())


@pytest.mark.parametrize("dtype", ["<f8", "<u4"])
def test_a_scan_of_another_type_is_refused(read, dtype):
    with pytest.raises(UserError, match="float32"):
        read("a.bin", abs(scan(4)).astype(dtype).tobytes())


def test_arrays_of_every_plain_layout():
    records = np.rec.fromarrays([np.arange(60), *POINTS.T], names="label,x,y,z")
    wide = np.column_stack([POINTS, np.arange(60)])
    for array in POINTS.T, POINTS[None], POINTS.astype(">f4"), POINTS.tolist(), records, wide:
        assert np.array_equal(as_cloud(array).stored, POINTS)
    assert as_cloud(records).fields["label"][7] == as_cloud(wide).fields["column_4"][7] == 7
    image = np.stack([*np.mgrid[:24, :32], np.ones((24, 32))], -1)
    image[3, 4] = np.nan
    assert (len(as_cloud(image).stored), as_cloud(image).dropped) == (768, 1)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.random.default_rng(0).normal(size=(24, 32, 3)), "stack of 24 clouds"),
        (np.ones((6, 100)), "rows or columns"),
        (np.ones((3, 4)), "rows or columns"),
        (np.ones((9, 2)), r"\(N, 3\)"),
        (np.ones((9, 3), complex), "numbers"),
        (np.ones((0, 3)), "no points"),
        (np.full((9, 3), np.nan), "finite"),
        (np.array([{}]), "pickled"),
    ],
)
def test_other_arrays_are_refused(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(UserError, match=rf"a\.npy.*{cause}"):
        read_points(tmp_path / "a.npy")
    with pytest.raises(UserError, match=r"Cannot use the array as a cloud: .*\. [A-Z]\w+ .*\.$"):
        as_cloud(array)


def test_what_is_no_array_is_refused():
    for thing in [[1, 2, 3], [4, 5]], None, "a.ply", {}, torch.ones(9, 3, requires_grad=True):
        with pytest.raises(UserError, match=r"Cannot use the array.*Give \(N, 3\) numbers"):
            as_cloud(thing)


def archive(path, arrays):
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)
    return path


@pytest.mark.parametrize("name", ["a.npz", "a.h5"])
def test_archives_give_their_one_cloud(tmp_path, name):
    others = dict(normals=-POINTS, colors=np.ones((60, 3)), label=np.arange(60)[:, None], n=[60])
    axes = dict(zip("xyz", POINTS.T, strict=True))
    for points in dict(xyz=POINTS, pose=np.eye(4)), dict(data=POINTS[None]), {"a": POINTS}, axes:
        cloud = read_points(archive(tmp_path / name, points | others))
        assert np.array_equal(cloud.stored, POINTS) and colours(cloud)[0] == [255] * 3
        assert set(cloud.fields) == {"normals", "red", "green", "blue", "label"}
        assert cloud.fields["label"].tolist() == list(range(60))
    for arrays, cause in [
        ({"a/points": POINTS, "b/points": POINTS}, "several.*a/points.*b/points"),
        (dict(data=np.stack([POINTS] * 5), label=np.arange(5)), "stack of 5"),
        (dict(x=[1, 2], y=[1, 2], z=[1]), "differ in shape"),
        (dict(label=np.arange(5)), "none of its arrays"),
    ]:
        with pytest.raises(UserError, match=cause):
            read_points(archive(tmp_path / name, arrays))


def test_harmless_habits_of_writers(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["points"] = np.eye(4, 3)
        file.create_dataset("label", (4,), "i4", chunks=(2,), fillvalue=-1)[:2] = 7
    assert read_points(tmp_path / "a.h5").fields["label"].tolist() == [7, 7, -1, -1]
    header = "".join(f"property float {axis}\n" for axis in "xyz")
    text = f"ply\nformat ascii 1.0\nelement vertex 3\n{header}end_header\n1 0 0\r0 1 0\r0 0 1\r"
    (tmp_path / "a.ply").write_bytes(text.encode())
    triangle = np.eye(4, 3, k=-1, dtype="<f4").tobytes() + bytes(2)
    (tmp_path / "a.stl").write_bytes(bytes(80) + b"\1\0\0\0" + triangle + b"\0\0\r\n")
    for name in "a.ply", "a.stl":
        assert read_points(tmp_path / name).xyz.tolist() == np.eye(3).tolist()


def test_hdf5_reads_nothing_that_it_does_not_hold(tmp_path):
    other = archive(tmp_path / "other.h5", {"points": POINTS})
    archive(tmp_path / "link.h5", {"points": h5py.ExternalLink(other, "points")})
    for name, length, options in [
        ("raw", 60, dict(external=[(other, 0, 720)])),
        ("unwritten", 10**8, dict(chunks=True)),
        ("huge", 10**9, dict(chunks=True)),
    ]:
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file.create_dataset("points", (length, 3), "f4", **options)
    causes = dict(link="none", raw="other files", unwritten="never written", huge="limit")
    for name, cause in causes.items():
        with pytest.raises(UserError, match=cause):
            read_points(tmp_path / f"{name}.h5")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.bin", "<!DOCTYPE html> ", "web page"),
        ("a.ply", "version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("a.e57", "1 2 3", "should end in"),
        ("a.obj", "v 0 0 0\nf 1 1 2", "not among its vertices"),
        ("a.obj", "v 0 0 0\nf 0 1 1", "count from 1"),
        ("a.obj", "v 0 0 0\nv 1 1", "damaged"),
        ("a.obj", "an object file", "no points"),
        ("a.off", "OFF 1 1 0\n0 0 0\n4 0 0 0 1", "not among its vertices"),
        ("a.off", "OFF 1 1 0\n0 0 0\n4 0 0 0", "3 of 4 corners"),
        ("a.off", "COFF 1 0 0\n1 2", r"are \(1, 2\)"),
        ("a.off", "OFF 1 1 0\n0 0 0\n-1 0 0 0 0", "its number of corners"),
        ("a.off", "OFF 1 0 0\n0 0 0\n1 1 1", "more than its header"),
        ("a.stl", "solid\n" + "vertex 0 0 0\n" * 6 + "endfacet\nendsolid", "three vertices"),
        ("a.ply", TRIANGLE.replace("float y", "float x"), "'vertex x' twice"),
        ("a.ply", TRIANGLE.replace("face 1", "face -1"), "bad line 'element face -1'"),
        ("a.ply", TRIANGLE.replace("float y", "real y"), "bad line 'property real y'"),
        ("a.ply", TRIANGLE.replace("3 0 1 2", "4 0 1 2"), "cut short.*face rows"),
        ("a.ply", TRIANGLE.replace("3 0 1 2", "3 0 1.5 2"), "does not fit its type"),
        ("a.ply", TRIANGLE.replace("3 0 1 2", "3 0 1 2 9"), "more than its header"),
        ("a.ply", TRIANGLE.replace("1.0 0.0", "1,0 0,0"), "other than numbers"),
        ("a.pcd", pcd_header("x y z x", "4 " * 4, "F " * 4, "1 " * 4, "ascii"), "'x' twice"),
        ("a.pcd", pcd_header("x y z w", "4 4 4", "F F F", "1 1 1", "ascii"), "a SIZE, a TYPE"),
        ("a.off", "4OFF\n1 0 0\n1 2 3 4", "does not start with OFF"),
    ],
)
def test_the_cause_is_named(read, name, content, cause):
    with pytest.raises(UserError, match=f"{name}.*{cause}"):
        read(name, content)


@pytest.mark.parametrize(("extra", "library"), [("las", "lazrs"), ("pcd", "pypcd4")])
def test_a_missing_library_names_its_extra(read, monkeypatch, extra, library):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"mpp.io.formats.{extra}", raising=False)
    with pytest.raises(UserError, match=rf"a\.{extra}.*extra '{extra}'.*pip install .*{library}"):
        read(f"a.{extra}", "anything")


def test_the_advised_packages_are_those_of_the_extras():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for extra, packages in EXTRAS.items():
        wanted = " ".join(line.split(">")[0] for line in project["optional-dependencies"][extra])
        assert set(wanted.replace("[", " ").replace("]", "").split()) == set(packages.split())
