"""Which of a file's fields holds its labels."""

import re

import numpy as np

from mpp.errors import UserError
from mpp.io.cloud import Cloud

_NAMED = re.compile(
    r"(scalar_)?((sem|semantic|part|seg)_?)?(labels?|class|classification)(_?id)?"
    r"|(scalar_)?(semantics?|part|seg|category)(_?id)?",
    re.IGNORECASE,
)
_UNNAMED = re.compile(r"column_\d+")
_MOST_GUESSED = 64  # an unnamed column with more values is rather an intensity or a colour
_REMEDY = "Name the field with --label-field, or put the labels in a .seg file beside it."


def field_labels(cloud: Cloud, name: str | None) -> tuple[str, np.ndarray]:
    """The field of that `name`, or else the only one that looks like labels, and its values."""
    fields = {key: values for key, values in cloud.fields.items() if values.ndim == 1}
    if name is not None:
        found = [name] if name in fields else [k for k in fields if k.lower() == name.lower()]
    elif len(found := list(filter(_NAMED.fullmatch, fields))) > 1:
        # Every LAS file has a classification, which is 0 throughout where it is not used.
        found = [key for key in found if key != "classification" or fields[key].any()]
    elif not found:
        found = _last_column(fields)
    if len(found) > 1:
        raise UserError(f"Any of {', '.join(found)} could be its labels. Pass --label-field NAME.")
    if not found:
        lack = "no labels" if name is None else f"no field {name!r}"
        raise UserError(f"It has {lack}. Its fields: {', '.join(fields) or 'none'}. {_REMEDY}")
    return found[0], fields[found[0]]


def _last_column(fields: dict[str, np.ndarray]) -> list[str]:
    """Columns that come in threes are colours and normals."""
    unnamed = list(filter(_UNNAMED.fullmatch, fields))
    if len(unnamed) % 3 == 0:
        return []
    values = np.unique(fields[unnamed[-1]])
    whole = values.dtype.kind != "f" or not (values[np.isfinite(values)] % 1).any()
    return unnamed[-1:] if whole and len(values) <= _MOST_GUESSED else []
