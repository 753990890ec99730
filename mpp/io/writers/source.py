"""What a cloud's own file holds beside its points and fields."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from mpp.io.cloud import COLOURS, Cloud
from mpp.io.formats.records import plain_colours
from mpp.io.formats.stated_unit import UNIT_KEY
from mpp.io.writers.columns import Fields, spare_name


def source_file(cloud: Cloud, *suffixes: str) -> Path | None:
    path = cloud.path
    return path if path and path.suffix.lower() in suffixes and path.is_file() else None


def same_shape(cloud: Cloud, source: Cloud) -> bool:
    """Whether the points and the faces are still the file's."""
    points = np.array_equal(cloud.stored, source.stored, equal_nan=True)
    return points and np.array_equal(np.asarray(cloud.faces), np.asarray(source.faces))


def kept_comments(lines: Iterable[bytes], fields: Fields) -> list[bytes]:
    """A header's comment lines. An old legend follows its field to `source_<name>`."""
    kept = []
    for line in lines:
        mark, _, text = line.partition(b" ")
        word = text.partition(b" ")[0].decode("latin1")
        if word != UNIT_KEY:  # the cloud's own is written
            kept.append(b"%s source_%s" % (mark, text) if word in fields else line)
    return kept


def with_raw_colours(cloud: Cloud, suffix: str, fields: Fields) -> Cloud:
    """The file's own colours, in place of the uint8 ones, or beside them for a viewer's sake."""
    raw = cloud.raw_colours
    plain = plain_colours(raw)
    if plain is raw or not all(np.array_equal(cloud.fields.get(c, ()), plain[c]) for c in COLOURS):
        return cloud  # it has none, or they have been changed since
    if source_file(cloud, suffix):
        return replace(cloud, fields=cloud.fields | raw)
    for scale in 1, 256, 257, 1 / 255:
        if all(np.allclose(raw[c], cloud.fields[c] * float(scale), 0, 1e-4) for c in COLOURS):
            return cloud  # 8 bits hold them
    is_las = suffix in (".las", ".laz") and raw["red"].dtype.kind in "iu"
    if not (is_las or suffix in (".csv", ".npz") or "red" in fields):
        raw = {spare_name(name, {*cloud.fields, *fields}): raw[name] for name in COLOURS}
    return replace(cloud, fields=cloud.fields | raw)
