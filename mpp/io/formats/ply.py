"""PLY. trimesh fails on binary faces of mixed sizes, and takes damaged text for numbers."""

import io
import struct
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.formats.checks import (
    Unreadable,
    check_count,
    check_distinct,
    check_spent,
    check_whole,
    unpadded,
)
from mpp.io.formats.records import from_columns, narrowed, read_header, words_of
from mpp.io.formats.stated_unit import unit_in

TYPES = dict(char="b", uchar="B", short="h", ushort="H", int="i", uint="I", float="f", double="d")
_CODES = TYPES | dict(int8="b", uint8="B", int16="h", uint16="H", int32="i", uint32="I")
_CODES |= dict(int64="q", uint64="Q", float16="e", float32="f", float64="d")
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}

Columns = dict[str, np.ndarray]  # lists are (N, K), or objects where their lengths differ


class Element(NamedTuple):
    length: int
    types: dict[str, list[str]]  # for each property, [type] or ["list", type of length, type]


class Content(NamedTuple):
    """All that a file holds."""

    comments: list[bytes]  # its `comment` and `obj_info` lines
    elements: dict[str, Element]
    tables: dict[str, Columns]


def read(path: Path) -> Cloud:
    return as_points(load(path))


def load(path: Path) -> Content:
    with path.open("rb") as file:
        if b"ply" not in file.readline(16).lower():
            raise Unreadable("it does not start with 'ply'")
        header = read_header(file, "end_header")
        encoding, elements = _declared(header)
        check_count(elements["vertex"].length if "vertex" in elements else 0)
        body = file.read(path.stat().st_size - file.tell())  # of a known size, it is not copied
    if encoding == "ascii":
        tables = _read_text(unpadded(body), elements)
    else:
        tables, end = _read_binary(body, _ORDERS[encoding], elements)
        check_spent(unpadded(body[end:]))
    comments = [line for line in header if line.startswith((b"comment", b"obj_info"))]
    return Content(comments, elements, tables)


def type_codes(words: list[str]) -> list[str]:
    """NumPy's for a property: of its value, or of a list's length and then of its items."""
    return [_CODES[word] for word in words if word != "list"]


def as_points(content: Content) -> Cloud:
    comments, _, tables = content
    face = tables.get("face", {})
    polygons = face.get("vertex_indices", face.get("vertex_index"))
    if face and polygons is None:
        raise Unreadable("its faces have no vertex_indices")
    # Lists at the vertices are a field only if they have one length, which is not 0.
    columns = {name: v for name, v in tables["vertex"].items() if v.dtype != object and v.size}
    unit = unit_in(words_of(line)[1:] for line in comments)
    return replace(from_columns(columns, polygons), unit=unit)


def _declared(header: list[bytes]) -> tuple[str, dict[str, Element]]:
    encoding, properties = "", []
    elements: dict[str, Element] = {}
    for line in header:
        match words_of(line):
            case ["format", encoding, *_]:
                pass
            case ["element", name, length] if length.isdecimal() and name not in elements:
                elements[name] = Element(int(length), types := {})
            case ["property", *words, key] if elements and _is_type(words):
                types[key] = words
                properties.append(f"{name} {key}")
            case ["element" | "property", *_] as words:
                raise Unreadable(f"its header has the bad line {' '.join(words)[:60]!r}")
    check_distinct(properties)
    if encoding not in _ORDERS:
        raise Unreadable(f"its format is {encoding[:60]!r}, not one of {', '.join(_ORDERS)}")
    return encoding, {name: each for name, each in elements.items() if each.length and each.types}


def _is_type(words: list[str]) -> bool:
    match words:
        case ["list", length, item]:
            return length in _CODES and item in _CODES
    return len(words) == 1 and words[0] in _CODES


def _read_text(body: bytes, elements: dict[str, Element]) -> dict[str, Columns]:
    """Its numbers are laid out like a binary file in which all types are double."""
    lines = sum(not line.isspace() for line in io.BytesIO(body.replace(b"\r", b"\n")))
    check_whole(lines, rows := sum(element.length for element in elements.values()), "rows")
    try:
        numbers = np.fromstring(body, sep=" ").data.cast("B")
    except ValueError:
        raise Unreadable("its rows hold something other than numbers such as -1.5") from None
    doubles = {
        name: Element(length, {key: ["double"] * min(len(w), 2) for key, w in types.items()})
        for name, (length, types) in elements.items()
    }
    tables, end = _read_binary(numbers, "=", doubles)
    check_spent(lines > rows or end < len(numbers))
    return {name: _as_declared(tables[name], name, each) for name, each in elements.items()}


def _as_declared(columns: Columns, name: str, element: Element) -> Columns:
    """A vertex keeps, as float64, a value that its type would change."""
    singles = []
    for key, values in columns.items():
        code = type_codes(element.types[key])[-1]
        if code == "f" and name == "vertex" and values.ndim == 1 and values.dtype != object:
            singles.append(key)
        elif values.dtype != object:
            cast = values.astype(code)
            if cast.dtype.kind == "f" or np.array_equal(cast, values):
                columns[key] = cast
            elif name != "vertex":
                raise Unreadable(f"its {name} rows have a {key} that does not fit its type")
    return narrowed(columns, singles)


def _read_binary(
    body: bytes | memoryview, order: str, elements: dict[str, Element]
) -> tuple[dict[str, Columns], int]:
    """The elements' columns, and where they end."""
    tables, offset = {}, 0
    for name, element in elements.items():
        rows = _Rows(body, order, name, element)
        tables[name], offset = rows.even(offset) or rows.one_by_one(offset, element.length)
    return tables, offset


class _Rows:
    """An element in a binary body. Both ways to read it give its columns, and where they end."""

    def __init__(self, body: bytes | memoryview, order: str, name: str, element: Element) -> None:
        self.body, self.order, self.name, self.length = body, order, name, element.length
        self.codes = {key: type_codes(words) for key, words in element.types.items()}

    def even(self, offset: int) -> tuple[Columns, int] | None:
        """All at once, if each list is as long as in the first row."""
        least = struct.calcsize(self.order + "".join(code[0] for code in self.codes.values()))
        check_whole((len(self.body) - offset) // least, self.length, f"{self.name} rows")
        first, end = self.one_by_one(offset, 1)
        if offset + (end - offset) * self.length > len(self.body):
            return None
        sizes = {key: len(first[key][0]) for key, code in self.codes.items() if len(code) > 1}
        layout: list[tuple] = []
        for key, code in self.codes.items():
            if key in sizes:
                layout.append((f"{key} length", self.order + code[0]))
            layout.append((key, self.order + code[-1], (sizes[key],) if key in sizes else ()))
        rows = np.frombuffer(self.body, layout, self.length, offset)
        if any((rows[f"{key} length"] != size).any() for key, size in sizes.items()):
            return None
        return {key: rows[key] for key in self.codes}, offset + rows.nbytes

    def one_by_one(self, offset: int, length: int) -> tuple[Columns, int]:
        def take(code: str, count: float) -> tuple:
            nonlocal offset
            size = count * struct.calcsize(self.order + code)
            if not 0 <= size <= len(self.body) - offset or count % 1:
                raise Unreadable(f"it is cut short or damaged within its {self.name} rows")
            start, offset = offset, offset + int(size)
            return struct.unpack_from(f"{self.order}{int(count)}{code}", self.body, start)

        cells: dict[str, list] = {key: [] for key in self.codes}
        for _ in range(length):
            for key, (first, *item) in self.codes.items():
                (value,) = take(first, 1)
                cells[key].append(take(item[0], value) if item else value)
        kinds = {key: object if len(code) > 1 else code[0] for key, code in self.codes.items()}
        return {key: np.fromiter(cells[key], kinds[key]) for key in cells}, offset
