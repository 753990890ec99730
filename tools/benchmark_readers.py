"""Time `mpp.read_points` beside each format's own library, on synthetic files."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import laspy
import numpy as np
import trimesh
from pypcd4 import Encoding, PointCloud

from mpp.io.cloud import COLOURS, Cloud
from mpp.io.reading import read_points
from mpp.io.writing import write_points


def write_mesh(path: Path, cloud: Cloud, **options: str) -> None:
    """With a triangle for each three vertices, as STL has them."""
    faces = np.arange(len(cloud.stored) // 3 * 3).reshape(-1, 3)
    trimesh.Trimesh(cloud.stored, faces, process=False).export(path, **options)


def write_pcd(path: Path, cloud: Cloud, encoding: Encoding) -> None:
    PointCloud.from_xyz_points(cloud.stored).save(path, encoding)


def write_hdf5(path: Path, cloud: Cloud) -> None:
    with h5py.File(path, "w") as file:
        file["points"] = cloud.stored


def write_scan(path: Path, cloud: Cloud) -> None:
    np.column_stack([cloud.stored, cloud.fields["red"] / np.float32(255)]).tofile(path)


def by_trimesh(path: Path) -> Any:
    return trimesh.load(path, process=False)


def by_pypcd4(path: Path) -> np.ndarray:
    return PointCloud.from_path(path).numpy(("x", "y", "z"))


def by_h5py(path: Path) -> np.ndarray:
    with h5py.File(path) as file:
        return file["points"][()]


# How to write each file, and how its library gets the coordinates.
CASES: dict[str, tuple[Callable, Callable]] = {
    "cloud.ply": (write_points, by_trimesh),
    "mesh.ply": (write_mesh, by_trimesh),
    "ascii.ply": (partial(write_mesh, encoding="ascii"), by_trimesh),
    "mesh.off": (write_mesh, by_trimesh),
    "mesh.obj": (write_mesh, by_trimesh),
    "mesh.stl": (write_mesh, by_trimesh),
    "ascii.stl": (partial(write_mesh, file_type="stl_ascii"), by_trimesh),
    "cloud.pcd": (write_points, by_pypcd4),
    "ascii.pcd": (partial(write_pcd, encoding=Encoding.ASCII), by_pypcd4),
    "compressed.pcd": (partial(write_pcd, encoding=Encoding.BINARY_COMPRESSED), by_pypcd4),
    "cloud.las": (write_points, lambda path: laspy.read(path).xyz),
    "cloud.laz": (write_points, lambda path: laspy.read(path).xyz),
    "cloud.npy": (lambda path, cloud: np.save(path, cloud.stored), np.load),
    "cloud.npz": (write_points, lambda path: dict(np.load(path))),
    "cloud.h5": (write_hdf5, by_h5py),
    "scan.bin": (write_scan, lambda path: np.fromfile(path, "<f4").reshape(-1, 4)),
    "cloud.xyz": (lambda path, cloud: np.savetxt(path, cloud.stored, "%.4f"), np.loadtxt),
    "cloud.csv": (write_points, partial(np.loadtxt, delimiter=",", skiprows=1)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=" ".join(CASES))
    parser.add_argument("--points", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest read counts")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    args = parser.parse_args()
    clock = time.process_time if args.cpu_time else time.perf_counter
    random = np.random.default_rng(0)
    points = random.normal(0, (20, 20, 2), (args.points, 3)).round(2).astype(np.float32)
    cloud = Cloud(points, {name: random.integers(0, 256, len(points), "u1") for name in COLOURS})
    print("| File | mpp, ms | Library, ms | Ratio |\n|---|---|---|---|")
    for name in args.cases:
        write, library = CASES[name]
        times = np.empty((args.repeats, 2))
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, name), cloud)
            for row in times:
                for side, read in enumerate((read_points, library)):
                    start = clock()
                    read(path)
                    row[side] = clock() - start
        ours, theirs = 1000 * times.min(0)
        print(f"| {name} | {ours:,.2f} | {theirs:,.2f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
