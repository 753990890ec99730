"""The rows of a table, a block of lines at a time.

NumPy parses a block of plain rows. Any other block is gone through line by line, which knows
the rarer spellings and can name the line that is wrong.
"""

import math
import re
import sys
import unicodedata
from array import array
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from mpp.errors import UserError
from mpp.io.formats.text.cells import (
    COMMENT,
    count_numbers,
    is_comment,
    number,
    promised_rows,
    split,
)
from mpp.io.formats.text.layout import Layout

BLOCK = 1 << 16  # characters. A line may be as long.
# The kinds of column, as NumPy's types. One character shows whether a blank column is still so.
BLANK, NUMBER, TEXT = "U1", "f8", "O"
_SWAP_MARKS = str.maketrans(".,", ",.")
_OPENING_QUOTE = re.compile(r'(^|[,;|\s])"')


class BadLine(UserError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"Line {line:,} {problem}")
        self.line = line


class DoubtfulMark(UserError):
    """Coordinates such as 1,234, in a file that has none such as 1,234.5."""


class _WrongKind(Exception):
    """A column holds more than its first rows did, so the reading must start again."""


def blocks(path: Path) -> Generator[str, None, None]:
    """Whole lines, ending in \\n, and not cut inside a quoted cell."""
    with path.open(encoding="utf-8-sig") as file:
        while block := file.read(BLOCK):
            block += (rest := file.readline(BLOCK))
            if len(rest) == BLOCK:
                raise UserError(f"A line has over {BLOCK:,} characters. Write a point a line.")
            if '"' in block and block.count('"') % 2:
                for _ in range(100):
                    block += (rest := file.readline(BLOCK))
                    if rest.count('"') % 2:
                        break
            yield block if block.endswith("\n") else block + "\n"


def read_rows(
    path: Path, layout: Layout, mark: str, as_text: frozenset[int] = frozenset()
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """The points (M, 3), and the other columns by position, under one decimal mark."""
    kinds = []
    for at, cells in enumerate(zip(*layout.sample, strict=True)):
        codes = layout.names[at] and any(re.fullmatch(r"0\d+", cell) for cell in cells)  # 007
        text = at in as_text or codes or any(number(cell, mark) is None for cell in cells)
        kinds.append(
            NUMBER if at in layout.axes else TEXT if text else NUMBER if any(cells) else BLANK
        )
    while True:
        try:
            return _Reader(layout, mark, kinds).read(path)
        except _WrongKind:
            continue  # `kinds` has been corrected


class _Reader:
    def __init__(self, layout: Layout, mark: str, kinds: list[str]) -> None:
        self.layout, self.mark, self.kinds = layout, mark, kinds
        self.dtype = np.dtype([(str(at), kind) for at, kind in enumerate(kinds)])
        self.least = max(at for at, kind in enumerate(kinds) if kind != BLANK) + 1
        # These grow in place, where joining the blocks at the end would take twice the memory.
        self.points = array("d")
        others = [at for at in range(len(kinds)) if at not in layout.axes]
        self.numbers = {at: array("d") for at in others if kinds[at] == NUMBER}
        self.texts: dict[int, list[str]] = {at: [] for at in others if kinds[at] == TEXT}
        self.owed = layout.count  # rows that the last count line still promises
        self.doubt: tuple[int, str] | None = None
        self.thousands_seen = False

    def read(self, path: Path) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        line = self.layout.start
        for index, block in enumerate(blocks(path)):
            if index == 0:
                block = block.split("\n", line)[-1]
            line += self.add(block, line)
        self.check_count(line)
        if self.doubt and not self.thousands_seen:
            line, cell = self.doubt
            raise DoubtfulMark(
                f"Line {line:,} has {cell}, whose mark could be for decimals or for thousands. "
                "Save the table with decimal points and no thousands marks."
            )
        columns = {at: np.frombuffer(values) for at, values in self.numbers.items()}
        for at, texts in self.texts.items():
            # An array of strings gives every row the room of the longest.
            longest = max(map(len, set(texts)), default=0)
            columns[at] = np.array(texts, f"U{longest}" if longest <= 64 else object)
        return np.frombuffer(self.points).reshape(-1, 3), dict(sorted(columns.items()))

    def add(self, block: str, above: int) -> int:
        """Returns the number of lines. Halving keeps one odd line from slowing its whole block."""
        if taken := self.add_plain(block):
            return taken
        middle = block.find("\n", len(block) // 2) + 1
        if len(block) < 4096 or middle == len(block) or '"' in block:
            return self.add_carefully(block, above)
        taken = self.add(block[:middle], above)
        return taken + self.add(block[middle:], above + taken)

    def add_plain(self, block: str) -> int:
        """How many lines were taken: all, or none if any is more than a plain row."""
        separator, swap = self.layout.separator, self.mark == ","
        if not block or block.isspace() or (self.kinds[0] == TEXT and _has_comment(block)):
            return 0
        if swap:  # both ways, so that a stray point is refused and text can be put back
            block, separator = block.translate(_SWAP_MARKS), "." if separator == "," else separator
        lines = block.split("\n")
        if (table := self.parse(block, lines, separator)) is None:
            return 0
        if any((table[str(at)] != "").any() for at, kind in enumerate(self.kinds) if kind == BLANK):
            return 0
        texts = {at: table[str(at)].tolist() for at in self.texts}
        if '"' in block and any('"' in "".join(cells) for cells in texts.values()):
            return 0  # NumPy does not see a quote that follows a space
        for at, cells in texts.items():
            tidy = {
                cell: _tidy(cell.translate(_SWAP_MARKS) if swap else cell) for cell in set(cells)
            }
            self.texts[at] += map(tidy.__getitem__, cells)
        self.points.frombytes(
            np.column_stack([table[str(at)] for at in self.layout.axes]).tobytes()
        )
        for at, values in self.numbers.items():
            values.frombytes(table[str(at)].tobytes())
        if self.owed is not None:
            self.owed -= len(table)
        return len(lines) - 1

    def parse(self, block: str, lines: list[str], separator: str | None) -> np.ndarray | None:
        load = partial(
            np.loadtxt, dtype=self.dtype, comments=None, delimiter=separator, quotechar='"', ndmin=1
        )
        try:
            table = load(lines)
        except ValueError:
            # Empty cells are common enough for a second try, at half the speed.
            lines = [line for line in lines if line.strip(f'" {separator or ""}')]
            if separator is None or not lines or "_" in block:  # float() takes 1_2 for 12
                return None
            if self.owed is not None:  # a padded count line would pass for a row
                return None
            numbers = [*self.layout.axes, *self.numbers]
            try:
                table = load(lines, converters=dict.fromkeys(numbers, _float_or_nan))
            except ValueError:
                return None
        swallowed = '"' in block and len(table) != len(lines) - lines.count("")  # by an open quote
        return None if swallowed else table

    def add_carefully(self, block: str, above: int) -> int:
        layout, kinds = self.layout, list(self.kinds)
        lines = block.split("\n")[:-1]
        for at, text in self.records(lines):
            line, cells = above + at + 1, split(text, layout.separator)
            if not any(cells) or text == layout.header or is_comment(text, cells):
                continue
            if 0 in layout.axes and COMMENT.match(text):
                continue  # a row that was commented out
            if self.owed is not None and (count := promised_rows(cells)) is not None:
                self.check_count(line - 1)
                self.owed = count
            else:
                self.add_row(line, text, cells)
        if self.kinds != kinds:
            raise _WrongKind
        return len(lines)

    def records(self, lines: list[str]) -> Iterator[tuple[int, str]]:
        """The lines by position, joined where a quoted cell holds line breaks but no rows."""
        at = 0
        while at < len(lines):
            end = at + 1
            if lines[at].count('"') % 2 and _OPENING_QUOTE.search(lines[at]):
                for later, text in enumerate(lines[end : end + 100], end):
                    before = text.split('"')[0]
                    is_row = count_numbers(split(text.replace('"', ""), self.layout.separator)) >= 3
                    if text.count('"') % 2 and not (is_row and _OPENING_QUOTE.search(f'{before}"')):
                        end = later + 1
                        break
                    if is_row:
                        break
            yield at, "\n".join(lines[at:end])
            at = end

    def add_row(self, line: int, text: str, cells: list[str]) -> None:
        if len(cells) < self.least or any(cells[len(self.kinds) :]):
            raise BadLine(
                line,
                f"has {len(cells)} cells, and other rows have {self.least}: {text[:80]!r}. "
                "If the file is not cut short, correct the line, or start it with # to skip it.",
            )
        self.points.extend(self.coordinate(line, cells[at]) for at in self.layout.axes)
        for at, cell in enumerate(cells[: len(self.kinds)]):
            if at in self.texts:
                self.texts[at].append(_tidy(cell))
            elif at not in self.layout.axes:
                if (value := number(cell, self.mark)) is None:
                    self.kinds[at] = TEXT
                elif at in self.numbers:
                    self.numbers[at].append(value)
                elif cell and self.kinds[at] == BLANK:
                    self.kinds[at] = NUMBER
        if self.owed is not None:
            self.owed -= 1

    def coordinate(self, line: int, cell: str) -> float:
        if (value := number(cell, self.mark)) is None:
            raise BadLine(
                line,
                f"has {cell[:40]!r} for a coordinate, which is not a number like 1{self.mark}5. "
                "Correct it, or start the line with # to skip it.",
            )
        if (other := "," if self.mark == "." else ".") in cell and math.isfinite(value):
            self.doubt = self.doubt or (line, cell)
            self.thousands_seen |= number(cell, other) is None
        return value

    def check_count(self, line: int) -> None:
        if self.owed is not None and self.owed > 0:
            raise BadLine(
                line,
                f"ends the rows {self.owed:,} short of the count above them. The file may be cut "
                "short: copy it again, or correct the count.",
            )


def _float_or_nan(cell: str) -> float:
    return float(cell or "nan")


def _tidy(text: str) -> str:
    """One spelling of a name, and one copy of it for all its rows."""
    return sys.intern(unicodedata.normalize("NFC", text.strip().replace("\xa0", " ")))


def _has_comment(block: str) -> bool:
    return any(mark in block for mark in "#/%") and any(map(COMMENT.match, block.split("\n")))
