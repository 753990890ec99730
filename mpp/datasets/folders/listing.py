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
_NUMBERED = (r"(?P<id>-?\d+)[\s,;:=]+(?P<name>.+)", r"(?P<name>.+?)[\s,;:=]+(?P<id>-?\d+)")


def read_names(listing: Path, found: Collection[str], ignored: Collection[str]) -> dict[str, str]:
    """A name for each id. A plain list follows the ids `found`, with or without the `ignored`."""
    lines = split_entries(_COMMENT.sub("", read_text(listing)), listing)
    if len(lines) > 1 and _HEADER.fullmatch(lines[0]):
        del lines[0]
    readings = [[m for line in lines if (m := re.fullmatch(form, line))] for form in _NUMBERED]
    if any(readings):
        names = {str(int(pair["id"])): pair["name"] for pair in max(readings, key=len)}
        if len(names) < len(lines):
            raise UserError(f"{listing} needs a number of its own on every line, or on none.")
        return names
    ids = sorted(filter(str.isdecimal, found), key=int)
    for listed in ids, [key for key in ids if key not in ignored]:
        if len(listed) == len(lines):
            return dict(zip(listed, lines, strict=True))
    if "0" in ids and "0" not in ignored:
        return {str(label): name for label, name in enumerate(lines)}
    raise UserError(
        f"{listing} has {len(lines)} names for the labels {', '.join(ids)}. Start each line "
        f"with its label, as in '{ids[0]} {lines[0]}'."
    )
