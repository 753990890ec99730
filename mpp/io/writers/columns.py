"""A cloud as columns, with names and types that a format can hold."""

import re
from collections.abc import Container, Mapping

import numpy as np

from mpp.io.cloud import Cloud

Fields = Mapping[str, np.ndarray]


def overlay(old: Fields, new: Fields) -> dict[str, np.ndarray]:
    """Both, in order. An old field whose name is taken becomes `source_<name>`."""
    merged: dict[str, np.ndarray] = {}
    for name, values in old.items():
        merged[spare_name(name, {*old, *new, *merged}) if name in new else name] = values
    return merged | dict(new)


def spare_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name = f"source_{name}"
    return name


def with_axes(cloud: Cloud, fields: Fields) -> dict[str, np.ndarray]:
    """x, y and z, and then the fields."""
    axes = dict(zip("xyz", cloud.stored.T, strict=True))
    return axes | overlay(fields, axes)


def split_columns(fields: Fields) -> dict[str, np.ndarray]:
    """A field of (N, K) becomes `name_0` and so on."""
    columns = {}
    for name, values in fields.items():
        if values.ndim == 1:
            columns[name] = values
        else:
            for index, column in enumerate(values.reshape(len(values), -1).T):
                columns[spare_name(f"{name}_{index}", fields)] = column
    return columns


def number_columns(fields: Fields) -> dict[str, np.ndarray]:
    """Columns of little-endian numbers, each named by one word of its own."""
    columns: dict[str, np.ndarray] = {}
    for name, values in (fields := split_columns(fields)).items():
        if values.dtype.kind not in "biuf":
            raise ValueError(f"it holds only numbers, and {name!r} is text. Write .csv or .npz")
        dtype = {"?": "u1", "e": "<f4"}.get(values.dtype.char, values.dtype.newbyteorder("<"))
        if (word := _one_word(name)) != name:
            word = spare_name(word, {*fields, *columns})
        columns[word] = values.astype(dtype, copy=False)
    return columns


def _one_word(name: str) -> str:
    word = re.sub(r"[^\w.-]", "_", name).replace("end_header", "end-header")
    return "unnamed" if word in ("", "_") else word  # `_` is PCD's padding


def one_line(comment: str) -> str:
    """ASCII, without the word at which some PLY readers stop wherever it stands."""
    return comment.encode("unicode_escape").decode().replace("end_header", r"end\x5fheader")
