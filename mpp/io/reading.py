"""Any file of points, by the end of its name."""

from pathlib import Path

from mpp.io.cloud import Cloud
from mpp.io.clouds import read_xyz

SUFFIXES = (".npy", ".ply", ".bin", ".txt", ".pts", ".xyz", ".csv")


def read_points(path: str | Path) -> Cloud:
    return Cloud(read_xyz(Path(path)), path=Path(path))
