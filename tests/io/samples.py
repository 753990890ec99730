"""The same 24 points in every format, and ways to damage a file."""

import io
import re
import struct
import zlib
from pathlib import Path
from random import Random

import h5py
import laspy
import numpy as np
import pypcd4
import pyproj
import trimesh
from laspy.vlrs.known import WktCoordinateSystemVlr
from laspy.vlrs.vlrlist import VLRList
from PIL import Image

POINTS = np.random.default_rng(0).integers(-400, 400, (24, 3)).astype(np.float32) / 4
POLYGONS = [[0, 1, 2, 3], [2, 3, 4], [4, 9, 2, 1, 0], [20, 21, 22, 23]]


def mesh_text(suffix, points, polygons):
    rows = [" ".join(map(str, point)) for point in points.tolist()]
    if suffix == "obj":
        faces = ["f " + " ".join(str(corner + 1) for corner in each) for each in polygons]
        return "\n".join([f"v {row}" for row in rows] + faces)
    header = f"OFF\n{len(rows)} {len(polygons)} 0"
    if suffix == "ply":
        header = ply_header("ascii", len(rows), len(polygons))
    return "\n".join([header, *rows, *(" ".join(map(str, [len(p), *p])) for p in polygons)])


def ply_header(encoding, points, faces):
    return (
        f"ply|format {encoding} 1.0|element vertex {points}|property float x|property float y|"
        f"property float z|element face {faces}|property list uchar int vertex_indices|end_header"
    ).replace("|", "\n")


def write_sample(path: Path, points=POINTS) -> Path:
    """As the format's own library writes it, if it has one. The name chooses among `SAMPLES`."""
    kind, suffix, labels = path.stem, path.suffix[1:], np.arange(len(points), dtype="u1")
    polygons = POLYGONS if len(points) == len(POINTS) else []
    if kind == "polygons" or (not len(points) and path.name in ("text.ply", "mesh.obj")):
        path.write_text(mesh_text(suffix, points, polygons))
    elif kind == "big_endian":
        faces = b"".join(struct.pack(f">B{len(p)}i", len(p), *p) for p in polygons)
        header = ply_header("binary_big_endian", len(points), len(polygons)) + "\n"
        path.write_bytes(header.encode() + points.astype(">f4").tobytes() + faces)
    elif kind == "coloured":
        rows = "".join(f"{x} {y} {z} 9 8 7 255\n" for x, y, z in points.tolist())
        path.write_text(f"COFF\n{len(points)} 0 0\n{rows}")
    elif suffix in ("ply", "off", "obj", "stl"):
        mesh = trimesh.Trimesh(points, np.arange(len(points)).reshape(-1, 3), process=False)
        if kind == "cloud":
            mesh = trimesh.PointCloud(points)
        text = dict(encoding="ascii") if suffix == "ply" else dict(file_type="stl_ascii")
        mesh.export(path, **text if kind == "text" else {})
    elif suffix == "pcd":
        columns = [*points.T, np.zeros(len(points)), labels]
        names, types = ["x", "y", "z", "rgb", "label"], ["f4"] * 4 + ["u1"]
        pypcd4.PointCloud.from_points(columns, names, types).save(path, pypcd4.Encoding(kind))
    elif suffix in ("las", "laz"):
        las = laspy.create(point_format=3 if kind == "old" else 6)
        las.header.scales = [0.01] * 3
        if kind == "old":
            las.header.add_crs(pyproj.CRS("EPSG:2903"))
        else:
            las.add_extra_dim(laspy.ExtraBytesParams("label", "u1"))
            las.evlrs = VLRList([WktCoordinateSystemVlr(pyproj.CRS(2903).to_wkt("WKT1_GDAL"))])
        las.xyz = points
        las.write(path)
    elif suffix == "npy":
        np.save(path, np.rec.fromarrays(points.T, names="x,y,z") if kind == "records" else points)
    elif suffix == "npz":
        save = np.savez_compressed if kind == "packed" else np.savez
        save(path, points=points, label=labels, metres_per_unit=[1, 1, 1])
    elif suffix == "h5":
        with h5py.File(path, "w") as file:
            for name, values in ("points", points), ("label", labels):
                file.create_dataset(name, data=values, compression={"packed": "gzip"}.get(kind))
    elif suffix == "bin":
        np.column_stack([points, labels / 1e3]).astype("<f4").tofile(path)
    else:
        header, row = _TABLES[suffix]
        rows = "".join(row.format(*point) + "\n" for point in points.tolist())
        text = header.format(len(points)) + rows
        path.write_text(text.replace(".", ",") if suffix == "tsv" else text)
    return path


_TABLES = {
    "xyz": ("", "{} {} {}"),
    "pts": ("{}\n", "{} {} {} -9 10 20 30"),
    "csv": ("x (mm),y (0.5 m),z (mm),name\n", '{},{},{},"a, b"'),
    "tsv": ("# A scan\nx\ty\tz\tid\nft\tft\tft\n", "{}\t{}\t{}\t007"),
}
# The formats that state how many points they hold, or mark their end.
COUNTED = [
    *(f"{kind}.ply" for kind in ("cloud", "mesh", "text", "polygons", "big_endian")),
    *(f"{kind}.pcd" for kind in ("ascii", "binary", "binary_compressed")),
    *("mesh.off", "polygons.off", "coloured.off", "mesh.stl", "text.stl", "a.pts"),
    *("old.las", "new.las", "old.laz", "new.laz"),
    *("plain.npy", "records.npy", "plain.npz", "packed.npz", "plain.h5", "packed.h5"),
]
SAMPLES = [*COUNTED, "mesh.obj", "polygons.obj", "a.bin", "a.xyz", "a.csv", "a.tsv"]


def sens_bytes(depths, size=None):
    """A recording with fx = 2, fy = 4, cx = 1 and cy = 0.5. `depths` is (frames, H, W) in mm."""
    camera = [[2, 0, 1, 0], [0, 4, 0.5, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    content = struct.pack("<IQ", 4, 1) + b"s" + np.array([camera] * 4, "<f4").tobytes()
    content += struct.pack("<2i4IfQ", 1, 1, 6, 4, *size or depths.shape[:0:-1], 1000, len(depths))
    Image.new("RGB", (6, 4), (255, 0, 0)).save(colour := io.BytesIO(), "PNG")
    for frame in depths:
        parts = colour.getvalue(), zlib.compress(frame.astype("<u2").tobytes())
        content += struct.pack("<80x2Q", *map(len, parts)) + b"".join(parts)
    return content


_WORDS = b'0|-1|1|3|0.5|300|99999999|4294967296|1e999|1e300|nan|x|list|"|#|,|\n|\r|\0|\xff|'.split(
    b"|"
)


def damaged(content: bytes, other: bytes, random: Random) -> bytes:
    """With one fault, more often in the header. `other` is a file to splice in."""

    def place(length):
        return random.randrange(min(length, random.choice([400, length])))

    at, words = place(len(content)), list(re.finditer(rb"[\w.-]+", content)) or [None]
    lines = content.splitlines(keepends=True)
    match random.choice(["byte", "integer", "word", "word", "line", "cut", "splice"]):
        case "byte":
            return content[:at] + random.randbytes(1) + content[at + 1 :]
        case "integer":
            value = random.choice([0, 1, 10**8, 2**31 - 1, 2**32 - 1]).to_bytes(4, "little")
            return content[:at] + value + content[at + 4 :]
        case "word" if word := words[place(len(words)) // random.choice([1, 3])]:
            new = random.choice([*_WORDS, random.choice(words)[0]])
            return content[: word.start()] + new + content[word.end() :]
        case "line":
            row = random.randrange(len(lines))
            return b"".join(lines[:row] + [lines[row]] * random.choice([0, 2]) + lines[row + 1 :])
        case "splice":
            return content[:at] + other[place(len(other)) :]
    return content[: random.randrange(len(content))]
