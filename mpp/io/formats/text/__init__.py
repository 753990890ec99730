"""Text tables with a point a row: XYZ, PTS, CSV and the like. See docs/text_tables.md."""

import csv
import re
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from mpp.errors import UserError, naming
from mpp.io.cloud import Cloud
from mpp.io.formats.checks import check_marks
from mpp.io.formats.text.cells import is_number, number
from mpp.io.formats.text.fields import is_whole, named_fields
from mpp.io.formats.text.layout import Layout, find_layout, has_points
from mpp.io.formats.text.names import find_unit
from mpp.io.formats.text.rows import BLOCK, BadLine, DoubtfulMark, blocks, read_rows

_NEXT = r"""(["']?[ \t,;|]+["']?([-+.\d][-+.\de]*|nan))"""
# Three numbers side by side, or two with a line to themselves.
_NUMBERS = re.compile(rf"(?im)([\d.]|nan){_NEXT}{{2}}|^[-+.\d]+{_NEXT}$")


def read(path: Path) -> Cloud:
    check_marks(path, b"\n")
    with naming(path):
        try:
            with closing(blocks(path)) as text:
                layout = find_layout(next(text, "").split("\n"))
            mark, points, columns = _read_with_either_mark(path, layout)
        except UnicodeDecodeError:
            raise UserError("It is not UTF-8 text. Save it as UTF-8.") from None
        except csv.Error as error:
            raise UserError(f"It is not a table: {error}. Write a point a line.") from None
        if layout.header is None:
            _check_unnamed(layout, points, columns)
        _restore_long_integers(path, layout, mark, columns)
    fields = named_fields(columns, layout.names, path.suffix.lower())
    return Cloud(points, fields, unit=find_unit(layout.names, layout.axes), path=path)


def holds_points(path: Path, surely: bool) -> bool:
    """Whether the file starts like a table of points, and not like a note or a list.

    Unless `surely`, an empty or a damaged table counts, so that it is refused and not passed over.
    """
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(4096 if surely else BLOCK).replace("\0", "")  # UTF-16 has those
    if not surely:
        return not start.strip() or bool(_NUMBERS.search(start))
    with suppress(UserError, csv.Error):
        return has_points(start.split("\n"))
    return False


def _read_with_either_mark(
    path: Path, layout: Layout
) -> tuple[str, np.ndarray, dict[int, np.ndarray]]:
    """The decimal mark is the one under which every row reads. The wrong one soon fails."""
    commas = [cell for cells in layout.sample for cell in cells if "," in cell and is_number(cell)]
    comma_likely = layout.separator == ";" or any(number(cell, ".") is None for cell in commas)
    errors: list[UserError] = []
    for mark in ",." if commas and comma_likely else ".,":
        try:
            return mark, *read_rows(path, layout, mark)
        except BadLine as error:
            errors.append(error.with_traceback(None))  # which holds the rows read so far
        except DoubtfulMark as error:
            if not comma_likely:
                raise
            errors.append(error.with_traceback(None))
    raise max(errors, key=lambda error: error.line if isinstance(error, BadLine) else np.inf)


def _check_unnamed(layout: Layout, points: np.ndarray, columns: dict[int, np.ndarray]) -> None:
    """Refuses a table with no header whose first three numbers may well not be x, y and z."""
    if len(columns) > max(len(points), 16):
        raise UserError(
            f"It has {len(points):,} rows of {len(layout.names):,} cells, so a row may not be a "
            "point. Write a point a line, or add a header that names x, y and z."
        )
    for at, values in columns.items():
        if at < layout.axes[2] and values.dtype.kind == "f":
            raise UserError(
                f"Column {at + 1} is empty at first and has numbers later, so it may be a "
                "coordinate. Add a header that names x, y and z."
            )
    fourth = columns.get(layout.axes[2] + 1)
    if fourth is not None and fourth.dtype.kind == "f" and _may_be_numbering(*points.T, fourth):
        raise UserError(
            f"The first column ({points[0, 0]:.0f}, {points[1, 0]:.0f}, ...) could be x or a point "
            "number. Add a header that names the columns, such as id,x,y,z."
        )


def _may_be_numbering(first: np.ndarray, *others: np.ndarray) -> bool:
    """Whole numbers that mostly count up, or that stand before three columns of fractions."""
    given = ~np.isnan(first)
    if len(first := first[given]) < 2 or not is_whole(first):
        return False
    steps = np.diff(first)
    turns = steps[np.diff(others[0][given]) != 0]
    # A grid's x counts up too, but starts again, and y changes only then.
    grid = (steps < 0).any() and 2 * np.count_nonzero(turns == 1) <= len(turns)
    running = bool(np.mean(steps == 1) >= 0.5 and not grid)
    measured = not any(is_whole(values[given]) for values in others)
    return (running or measured) if len(first) > 2 else (running and measured)


def _restore_long_integers(
    path: Path, layout: Layout, mark: str, columns: dict[int, np.ndarray]
) -> None:
    """Ids and times in nanoseconds have more digits than float64 keeps, so they are read again."""
    long = frozenset(
        at
        for at, values in columns.items()
        if values.dtype.kind == "f" and 2**53 <= max(values.max(), -values.min()) < 2**63
    )
    if long:
        texts = read_rows(path, layout, mark, as_text=long)[1]
        for at in long:
            with suppress(ValueError):  # not all are written as integers
                columns[at] = texts[at].astype(np.int64)
