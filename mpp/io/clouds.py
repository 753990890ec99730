"""One shape from one file, as an array with a row for each point."""

import io
import re
import zlib
from pathlib import Path

import numpy as np

from mpp.errors import UserError
from mpp.io.lists import read_entries


def read_npy(path: Path) -> np.ndarray:
    try:
        # Mapping refuses pickles, and a header that claims more than the file holds.
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (OSError, ValueError) as error:
        raise UserError(f"{path} is not a whole .npy array of numbers: {error}") from error


def read_table(path: Path) -> np.ndarray:
    """Rows of numbers, apart by semicolons, commas or spaces."""
    lines = read_entries(path)
    separator = next((mark for mark in ";," if mark in lines[0]), None)
    rows = [line.rstrip(";,") for line in lines]  # spreadsheets pad rows with empty cells
    try:
        return np.loadtxt(rows, delimiter=separator, comments=None, quotechar='"', ndmin=2)
    except ValueError as error:
        raise UserError(
            f"{path} should hold only rows of numbers, such as 0.1,-0.2,0.3: {error}"
        ) from error


def sample_off(path: Path, count: int) -> np.ndarray:
    """Points on an OFF mesh, by area. The seed is the file's name, so a copy gives the same."""
    import trimesh  # takes a second, which runs from a pack need not pay

    text = re.sub("#.*", "", "\n".join(read_entries(path)))
    header = re.match(r"\s*C?OFF\s*\d+\s+(\d+)", text)  # ModelNet40 has "OFF120 60 0"
    if not header:
        raise UserError(f"{path} does not start with OFF and the counts of vertices and faces.")
    try:
        mesh = trimesh.load_mesh(io.StringIO(text), "off", process=False)
    except (ValueError, LookupError) as error:
        raise UserError(f"{path} is not a whole OFF mesh: {error}") from error
    if len(mesh.faces) < int(header[1]):
        raise UserError(f"{path} is cut short: it has {len(mesh.faces)} of {header[1]} faces.")
    if not ((mesh.faces >= 0) & (mesh.faces < len(mesh.vertices))).all():  # older trimesh allows it
        raise UserError(f"{path} has a face whose corner is not among its vertices.")
    if not 0 < (area := mesh.area if len(mesh.faces) else 0) < np.inf:
        raise UserError(f"{path} has no surface to sample: its area is {area}.")
    return trimesh.sample.sample_surface(mesh, count, seed=zlib.crc32(path.stem.encode()))[0]
