"""Which of a file's fields holds its labels."""

import re
from collections.abc import Mapping
from pathlib import Path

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
    else:
        # Every LAS file has a classification, which is 0 throughout where it is not used.
        named = filter(_NAMED.fullmatch, fields)
        found = [key for key in named if key != "classification" or fields[key].any()]
        if not found and "classification" in fields:
            raise UserError(
                "It has no labels, as its classification is 0 throughout. If 0 is meant, pass "
                "--label-field classification."
            )
        found = found or _last_columns(fields)
    if len(found) > 1:
        raise UserError(f"Any of {', '.join(found)} could be its labels. Pass --label-field NAME.")
    if not found:
        lack = "no labels" if name is None else f"no field {name!r}"
        raise UserError(f"It has {lack}. Its fields: {', '.join(fields) or 'none'}. {_REMEDY}")
    return found[0], fields[found[0]]


def check_one_kind(sources: Mapping[Path, str]) -> None:
    """Where some files were labelled on purpose, what is found in the others is something else."""
    best = min(sources.values(), key=_doubt)
    if lacking := [file for file, source in sources.items() if _doubt(source) > _doubt(best)]:
        raise UserError(
            f"The labels come from {best}, which {len(lacking):,} of the {len(sources):,} files "
            "lack. Label them alike, move them out of the folder, or pass --label-field:\n"
            + "\n".join(f"{file} has only {sources[file]}" for file in lacking)
        )


def _doubt(source: str) -> int:
    return 2 if _UNNAMED.search(source) else int(source.lower().endswith("classification"))


def _last_columns(fields: dict[str, np.ndarray]) -> list[str]:
    """Columns that come in threes are colours and normals. Instances often follow the classes."""
    unnamed = list(filter(_UNNAMED.fullmatch, fields))
    if len(unnamed) % 3 == 0 or not _count_ids(fields[unnamed[-1]]):
        return []
    return [key for key in unnamed[-2:-1] if _count_ids(fields[key]) > 1] + unnamed[-1:]


def _count_ids(column: np.ndarray) -> int:
    """0 where its values are no labels."""
    values = np.unique(column)
    whole = values.dtype.kind != "f" or not (values[np.isfinite(values)] % 1).any()
    return len(values) if whole and len(values) <= _MOST_GUESSED else 0
