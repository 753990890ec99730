"""A data set's own files, as plain arrays with a row for each point."""

from pathlib import Path

import numpy as np

from mpp.errors import UserError
from mpp.io.formats.checks import refusing
from mpp.io.lists import read_text, split_entries


def read_npy(path: Path) -> np.ndarray:
    with refusing(f"{path} is not a whole .npy array of numbers"), np.errstate(over="raise"):
        # Mapping refuses pickles, and a header that claims more than the file holds.
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))


def read_records(path: Path, dtype: np.dtype) -> np.ndarray:
    """A binary file with no header."""
    if (size := path.stat().st_size) % dtype.itemsize:
        raise UserError(
            f"{path} is cut short or of another format: its {size:,} bytes are no whole number "
            f"of rows of {dtype.itemsize}. Copy it again."
        )
    return np.fromfile(path, dtype)


def read_scan(path: Path) -> np.ndarray:
    """KITTI's .bin: (N, 4) of x, y, z and remission."""
    return read_records(path, np.dtype(("<f4", 4)))


def read_table(path: Path) -> np.ndarray:
    """Rows of numbers, apart by semicolons, commas or spaces."""
    return parse_table(read_text(path), path)


def parse_table(text: str, path: Path) -> np.ndarray:
    lines = split_entries(text, path)
    separator = next((mark for mark in ";," if mark in lines[0]), None)
    rows = [line.rstrip(";,") for line in lines]  # spreadsheets pad rows with empty cells
    if not any(rows):
        raise UserError(f"{path} has only empty cells. Copy it again.")
    try:
        return np.loadtxt(rows, delimiter=separator, comments=None, quotechar='"', ndmin=2)
    except ValueError as error:
        raise UserError(
            f"{path} should hold only rows of numbers, such as 0.1,-0.2,0.3: {error}"
        ) from error
