"""The names that a folder's classes.txt gives to its labels."""

import re
from collections.abc import Collection
from pathlib import Path

from mpp.errors import UserError
from mpp.io.lists import read_text, split_entries

_COMMENT = re.compile(r"(^|[ \t])#.*", re.MULTILINE)
_HEADER = re.compile(
    r"((id|index|value|code|number|label|class|category|name)(e?s)?[\W_]*)+", re.IGNORECASE
)
_NO_CLASS = re.compile(
    r"un(labell?ed|classified|annotated|known|defined)|void|ignored?|none|noise|background",
    re.IGNORECASE,
)
_ID, _GAP = r"(?P<id>-?\d{1,18})(\.0*)?", r"[\s,;:=]++"
_NUMBERED = (rf"{_ID}{_GAP}(?P<name>.+)", rf"(?P<name>.*?[^\s,;:=]){_GAP}{_ID}")


def read_names(listing: Path, found: Collection[str], ignored: Collection[str]) -> dict[str, str]:
    """A name for each id. A list without numbers must have one meaning for the ids `found`."""
    rows = _COMMENT.sub("", read_text(listing)).replace('"', "").splitlines()
    # Spreadsheets quote cells, and pad rows with empty ones.
    lines = split_entries("\n".join(row.strip(" \t,;") for row in rows), listing)
    if len(lines) > 1 and _HEADER.fullmatch(lines[0]):
        del lines[0]
    readings = [[m for line in lines if (m := re.fullmatch(form, line))] for form in _NUMBERED]
    if any(readings):
        names = {str(int(pair["id"])): pair["name"] for pair in max(readings, key=len)}
        if len(names) < len(lines):
            raise UserError(f"{listing} needs a number of its own on every line, or on none.")
        return names
    ids = sorted(filter(str.isdecimal, found), key=int)
    kept = [key for key in ids if key not in ignored]
    if (reading := _only_reading(lines, ids, kept)) is None:
        raise UserError(
            f"{listing} has {len(lines)} names for the labels {', '.join(ids)}, and it is unclear "
            f"which is whose. Start each line with its label, as in '{kept[0]} {lines[0]}'."
        )
    return reading


def _only_reading(lines: list[str], ids: list[str], kept: list[str]) -> dict[str, str] | None:
    """A name for each label found or kept. Any other list counts from 0 or from 1."""
    for keys in ids, kept:
        if len(keys) == len(lines):
            return dict(zip(keys, lines, strict=True))
    counted = ({str(i): name for i, name in enumerate(lines, start)} for start in (0, 1))
    readings = [reading for reading in counted if {*kept} <= {*reading}]
    # A name such as "unlabelled" tells which line is that of an ignored or absent label.
    readings = [r for r in readings if not any(_NO_CLASS.fullmatch(r[k]) for k in kept)] or readings
    return readings[0] if len(readings) == 1 else None
