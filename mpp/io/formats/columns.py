"""What the writers share: a cloud as columns with names and types that a format can hold."""

import re
from collections.abc import Iterator, Mapping
from typing import TypeVar

import numpy as np

from mpp.io.cloud import Cloud

Value = TypeVar("Value")


def overlay(old: Mapping[str, Value], new: Mapping[str, Value]) -> dict[str, Value]:
    """Both, in order. An old value whose name is taken becomes `source_<name>`."""
    merged: dict[str, Value] = {}
    for name, value in old.items():
        merged[spare_name(name, {*old, *new, *merged}) if name in new else name] = value
    return merged | dict(new)


def spare_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name = f"source_{name}"
    return name


def split_columns(fields: Mapping[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
    """A field of (N, K) becomes `name_0` and so on."""
    for name, values in fields.items():
        if values.ndim == 1:
            yield name, values
        else:
            for index, column in enumerate(values.reshape(len(values), -1).T):
                yield f"{name}_{index}", column


def number_columns(fields: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Columns of little-endian numbers, each named by one word of its own."""
    columns: dict[str, np.ndarray] = {}
    for name, values in split_columns(fields):
        if values.dtype.kind not in "biuf":
            raise ValueError(f"it holds only numbers, and {name!r} is text. Write .csv or .npz")
        dtype = {"?": "u1", "e": "<f4"}.get(values.dtype.char, values.dtype.newbyteorder("<"))
        if (word := re.sub(r"[^\w.-]", "_", name) or "unnamed") != name:
            word = spare_name(word, set(fields))
        columns[spare_name(word, set(columns))] = values.astype(dtype, copy=False)
    return columns


def flat_columns(cloud: Cloud, fields: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """x, y, z and then `fields`, as numbers."""
    return number_columns(with_axes(cloud, fields))


def with_axes(cloud: Cloud, fields: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    axes = dict(zip("xyz", cloud.stored.T, strict=True))
    return axes | overlay(fields, axes)


def one_line(comment: str) -> str:
    """ASCII, without the word at which some PLY readers stop wherever it stands."""
    return comment.encode("unicode_escape").decode().replace("end_header", r"end\x5fheader")
