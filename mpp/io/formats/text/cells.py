"""What one line or one cell of a table says."""

import csv
import math
import re
from collections.abc import Iterable

SEPARATORS = (";", "\t", "|", None, ",")  # None is any run of spaces. The earlier wins a tie.
# A spreadsheet's #N/A or #REF! is a cell.
COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])#*|//+|%+|```)")
_THOUSANDS = {".": ",'\u2019 \xa0\u2009\u202f", ",": ".'\u2019 \xa0\u2009\u202f"}  # by decimal mark

_WORD = re.compile(r'"((?:[^"]|"")*)"(?![^ \t])|(#[ \t].*)|([^ \t]+)')
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE | re.ASCII)
_MISSING = re.compile(r"|#?n/?a|null|none|-+|-?nan\(\w+\)|-?1[.,]#(ind|inf|qnan)0*", re.IGNORECASE)
_PLAIN = {
    mark: re.compile(rf"[-+\u2212]?(\d+(\{mark}\d*)?|\{mark}\d+)([eE][-+]?\d+)?") for mark in ".,"
}
_GROUPED = {
    mark: re.compile(rf"[-+\u2212]?[1-9]\d?\d?([{marks}])\d{{3}}(\1\d{{3}})*(\{mark}\d+)?")
    for mark, marks in _THOUSANDS.items()
}


def split(line: str, separator: str | None) -> list[str]:
    """The cells of a line, without their quotes and the spaces around them."""
    if separator is None:
        words = _WORD.findall(line.rstrip(",; \t"))
        cells = [quoted.strip() or bare for quoted, note, bare in words if not note]
    elif '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    if len(cells) == 1 and line.startswith('"') and '"' not in cells[0]:
        return split(cells[0], separator)  # a spreadsheet held the whole row in one cell
    return [cell.strip() for cell in cells]


def number(cell: str, mark: str) -> float | None:
    """The value of a cell under a decimal mark: NaN where it is missing, and None for text."""
    if _PLAIN[mark].fullmatch(cell):
        return float(cell.replace(",", ".").replace("\u2212", "-"))
    if grouped := _GROUPED[mark].fullmatch(cell):
        return number(cell.replace(grouped[1], ""), mark)
    if _NOT_FINITE.fullmatch(cell):
        return float(cell)
    return math.nan if _MISSING.fullmatch(cell) else None


def is_number(cell: str) -> bool:
    """Under either decimal mark. `nan` and `n/a` count, and an empty cell does not."""
    return bool(cell) and (number(cell, ".") is not None or number(cell, ",") is not None)


def count_numbers(cells: Iterable[str]) -> int:
    return sum(map(is_number, cells))


def is_comment(line: str, cells: list[str]) -> bool:
    """A row's first cell may start like a comment: #ff8000, or #12 for an id."""
    if not (start := COMMENT.match(line)):
        return False
    return line[start.end() :].startswith((" ", "\t")) or count_numbers(cells[1:]) < 3


def is_rule(line: str) -> bool:
    """Blank, or only marks such as -----."""
    return not any(map(str.isalnum, line))


def promised_rows(cells: list[str]) -> int | None:
    """The count on a line that holds nothing else."""
    alone = cells and cells[0].isdecimal() and len(cells[0]) < 19 and not any(cells[1:])
    return int(cells[0]) if alone else None
