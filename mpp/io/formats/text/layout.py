"""The shape of a table, from its first lines. `rows` then holds every line to that shape."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from mpp.errors import UserError
from mpp.io.formats.text.cells import (
    COMMENT,
    SEPARATORS,
    count_numbers,
    is_comment,
    is_number,
    is_rule,
    promised_rows,
    split,
)
from mpp.io.formats.text.names import (
    Axes,
    check_unique,
    find_axes,
    metres_in,
    readings,
    speaks_of_axes,
)

SAMPLE_ROWS = 16
_TITLE = re.compile(r"\s*+([^\W\d]+ [^\W\d]+ |[^\d,;|]+[:=])")  # "Made on 1 2 24", "Origin: 0 0 0"


@dataclass(frozen=True)
class Layout:
    separator: str | None
    sample: list[list[str]]  # the cells of some early rows, all of one length
    names: list[str]  # "" for a column that has none
    axes: Axes
    start: int  # how many lines lie above the rows
    header: str | None  # as written: files that were joined repeat it
    count: int | None  # of rows, where a line above them gives it


class _Row(NamedTuple):
    line: int
    cells: list[str]
    numbers: int


def find_layout(lines: list[str]) -> Layout:
    separator, rows = _find_rows(lines)
    sample = [row.cells for row in rows]
    # Above the first row that is as full of numbers as most are, a header may yet come.
    usual = Counter(row.numbers for row in rows).most_common(1)[0][0]
    above = lines[: next(row.line for row in rows if row.numbers >= usual)]
    if found := _find_header(above, separator, sample):
        at, names, axes = found
        header, start = lines[at], at + 1
        check_unique(names, axes)
        while start < len(above) and _is_subheading(lines[start], separator, axes):
            units = split(lines[start], separator)
            for axis in axes:
                if axis < len(units) and metres_in(units[axis]):
                    names[axis] += f" ({units[axis].strip('()[]')})"
            start += 1
    else:
        header, names = None, [""] * len(sample[0])
        start = next(
            (at for at, line in enumerate(above) if _may_be_row(line, separator, len(names))),
            len(above),
        )
        if _numbers_columns(sample):
            header, start, sample = lines[rows[0].line], rows[0].line + 1, sample[1:]
            axes = (0, 1, 2) if rows[0].cells[0] else (1, 2, 3)
        else:
            _check_titles(lines[:start], separator, sample)
            _check_commas(separator, sample)
            axes = _first_numbers(sample)
    counts = [promised_rows(split(line, separator)) for line in lines[:start]]
    count = next((count for count in reversed(counts) if count is not None), None)
    return Layout(separator, sample, names, axes, start, header, count)


def has_points(lines: list[str]) -> bool:
    """Tells even a table that would be refused from a list of files, classes or their colours."""
    separator, rows = _find_rows(lines)
    above = (names for line in lines[: rows[0].line] for names in readings(line, separator))
    return len(rows) >= 3 and (
        any(map(find_axes, above))
        or all(count_numbers(row.cells[:3]) == 3 for row in rows)
        or (rows[0].line == 0 and not all(map(str.isdecimal, filter(is_number, rows[0].cells))))
    )


def _find_rows(lines: list[str]) -> tuple[str | None, list[_Row]]:
    """The separator that gives the most rows of one length, then the least text; and those rows."""
    found: dict[str | None, list[_Row]] = {separator: [] for separator in SEPARATORS}
    for at, line in enumerate(lines):
        for separator, rows in found.items():
            if separator is None or separator in line:
                cells = split(line, separator)
                if len(cells) < 3 or is_comment(line, cells) or is_rule(line):
                    continue
                if (numbers := count_numbers(cells)) >= 3:
                    rows.append(_Row(at, cells, numbers))
        if any(len(rows) == SAMPLE_ROWS for rows in found.values()):
            break

    def alike(rows: list[_Row]) -> list[_Row]:
        width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
        return [row for row in rows if len(row.cells) == width]

    def merit(separator: str | None) -> tuple[int, int]:
        rows = found[separator]
        return len(rows), sum(row.numbers - sum(map(bool, row.cells)) for row in rows)

    if not (found := {separator: alike(rows) for separator, rows in found.items() if rows}):
        last = next((line for line in reversed(lines[:100]) if line.strip()), None)
        if last is None:
            raise UserError("The file is empty. Copy it again, or export it anew.")
        raise UserError(
            f"It has no rows of points, only lines such as {last[:60]!r}. Give each row x, y and "
            "z, apart by spaces, tabs, commas, semicolons or |."
        )
    best = max(found, key=merit)
    return best, found[best]


def _filled(cells: list[str]) -> int:
    """The length without the empty cells that spreadsheets pad a row with."""
    return max((at + 1 for at, cell in enumerate(cells) if cell), default=0)


def _find_header(
    lines: list[str], separator: str | None, sample: list[list[str]]
) -> tuple[int, list[str], Axes] | None:
    """The last of `lines` that names x, y and z, with a name for each column."""
    width, filled = len(sample[0]), max(map(_filled, sample))
    firsts = [cells[0] for cells in sample]
    numbered = [[str(first + row) for row in range(len(sample))] for first in (0, 1)]
    row_names = (len(sample) > 1 and firsts in numbered) or not count_numbers(firsts)
    misfit = None
    for at in reversed(range(len(lines))):
        for names in readings(lines[at], separator):
            if row_names and len(names) == filled - 1:  # R and pandas give them no name
                names = ["", *names]
            if not (axes := find_axes(names)):
                continue
            if _filled(names) <= width and len(names) >= filled:
                return at, (names + [""] * width)[:width], axes
            # A comment may name just the first three columns, which are taken anyway.
            if axes != (0, 1, 2) or not COMMENT.match(lines[at]):
                misfit = misfit or (at, _filled(names))
    if misfit:
        _check_commas(separator, sample)
        raise UserError(
            f"The header on line {misfit[0] + 1} has {misfit[1]} names, but the rows have {filled} "
            "cells. Give each column one name, and quote any cell that holds the separator."
        )
    return None


def _is_subheading(line: str, separator: str | None, axes: Axes) -> bool:
    """Between a header and its rows: units, a rule, a count, or nothing."""
    cells = split(line, separator)
    if is_rule(line) or promised_rows(cells) is not None or is_comment(line, cells):
        return True
    return not any(map(str.isdigit, line)) and any(
        metres_in(cell) or cell.startswith(("(", "[")) for cell in cells[min(axes) : max(axes) + 1]
    )


def _may_be_row(line: str, separator: str | None, width: int) -> bool:
    """Even a damaged one, which must be reported and not passed over as a title."""
    cells = split(line, separator)
    if is_rule(line) or is_comment(line, cells) or promised_rows(cells) is not None:
        return False
    numbers, filled = count_numbers(cells), sum(map(bool, cells))
    if len(cells) == width and (numbers == filled or (separator and numbers and all(cells))):
        return True
    if _TITLE.match(line):
        return False
    splits = (list(filter(None, split(line, other))) for other in SEPARATORS)
    return any(2 * count_numbers(cells) > max(len(cells), 2) for cells in splits)


def _numbers_columns(sample: list[list[str]]) -> bool:
    """Whether the first row is pandas' header for a bare array: `,0,1,2` or `0,1,2`."""
    first, *rest = sample
    indexed = not first[0]
    others = [(at, cell) for at, cell in enumerate(first[indexed:]) if cell != str(at)]
    if not rest or any(at < 3 or is_number(cell) for at, cell in others):
        return False
    if indexed and all(cells[0] for cells in rest):
        return True
    if others or any(cell.lstrip("-").isdecimal() for cells in rest for cell in cells[:3]):
        raise UserError(
            "The first row (0, 1, 2) could be a point or pandas' column numbers. Put a header that "
            "names x, y and z above the point, or in place of the numbers."
        )
    return True


def _check_titles(lines: list[str], separator: str | None, sample: list[list[str]]) -> None:
    """Refuses a header that does not say where x, y and z are."""
    line = next((line for line in reversed(lines) if any(map(str.isalpha, line))), "")
    width = max(map(_filled, sample))
    headers = [names for names in readings(line, separator) if _filled(names) == width]
    cells = split(line, separator)
    # A title can happen to have a word for each column. With only three, that does no harm.
    wide = width > 3 and any(not count_numbers(names) for names in headers)
    sentence = separator is None and (lines[-1:] != [line] or re.match(r"\s*[A-Z].* [a-z\d]", line))
    plain = (
        _filled(cells) == width and all(cells[1:width]) and not (sentence or COMMENT.match(line))
    )
    if wide or plain or any(map(speaks_of_axes, headers)):
        raise UserError(
            f"The header {line[:80]!r} does not say which columns are x, y and z. Name them so, "
            "or remove the line to have the first three taken."
        )


def _check_commas(separator: str | None, sample: list[list[str]]) -> None:
    """Refuses rows in which some commas may lie inside the numbers."""
    if separator != "," or any("," in cell for cells in sample for cell in cells):
        return  # a writer that quotes such commas
    rows = [",".join(cells) for cells in sample]
    decimals = all(re.match(r"(-?\d+,\d+(,|$)){3}", row) for row in rows)
    thousands = all(re.match(r"(-?[1-9]\d?\d?(,\d{3})+\.\d+,){2}", row) for row in rows)
    if decimals or thousands:
        raise UserError(
            f"In {rows[0][:60]!r}, a comma could end a cell or be a "
            f"{'decimal' if decimals else 'thousands'} mark. Separate the cells by semicolons, or "
            "add a header with a name for every cell, such as x,y,z,red,green,blue."
        )


def _first_numbers(sample: list[list[str]]) -> Axes:
    """With no header: the first three columns, after any of names and leaving out padding."""
    columns = [(at, cells) for at, cells in enumerate(zip(*sample, strict=True)) if any(cells)]
    # Mostly text, since one bad x must be reported, and not make y the first coordinate.
    while len(columns) > 3 and 2 * count_numbers(columns[0][1]) < sum(map(bool, columns[0][1])):
        del columns[0]
    x, y, z = (at for at, _ in columns[:3])
    return x, y, z
