"""What the names in a header mean."""

import math
import re
from collections import Counter

from mpp.errors import UserError
from mpp.io.formats.text.cells import COMMENT, SEPARATORS, split
from mpp.io.units import UNITS

Axes = tuple[int, int, int]  # the columns of x, y and z

_DEGREES = [("longitude", "latitude"), ("lon", "lat"), ("long", "lat"), ("lng", "lat")]
# The first that a header has is taken.
_PLANES = [("x", "y"), ("points 0", "points 1"), ("easting", "northing"), ("east", "north")]
_PLANES += [("rechtswert", "hochwert"), ("e", "n"), *_DEGREES]
_HEIGHTS = ["z", "points 2", "elevation", "elev", "height", "altitude", "alt", "höhe", "up", "h"]
# Words around an axis that leave it a position, as those of nx, vx or normal_x do not.
_FILLER = re.compile(
    r"coord(inate)?s?|pos(e|ition)?|location|vertex|field|trans(form|lation)|world|global|local"
    r"|\bp(oin)?t(?=\b|[xyz])|^[pt] ?(?=[xyz]$)|(?<=^[xyz]) ?(\d+|w)$"
)
_POLAR = {"r", "rho", "theta", "phi", "radius", "range", "azimuth"}
_METRES = {
    r"m|met(er|re)s?": UNITS["m"],
    r"cm|centimet(er|re)s?": UNITS["cm"],
    r"mm|millimet(er|re)s?": UNITS["mm"],
    r"[uµμ]m|microns?": 1e-6,
    r"km|kilomet(er|re)s?": 1000.0,
    r"in|inch(es)?": UNITS["in"],
    r"ft|feet|foot": UNITS["ft"],
    r"us ?(survey )?(ft|feet|foot)|ft ?us": UNITS["us-ft"],
    r"deg(rees?)?|°": math.nan,
}
_PROSE = {"and", "are", "as", "by", "for", "from", "has", "is", "of", "the", "with"}
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")


def readings(line: str, separator: str | None) -> list[list[str]]:
    """The ways to take a line as lower-case names, likeliest first.

    A header need not be separated like its rows: np.savetxt writes whatever it is given.
    """
    start = COMMENT.match(line)
    line = line[start.end() if start else 0 :].lower()
    found = []
    for text in dict.fromkeys([line, line.partition(":")[2]]):  # "Columns: x y z"
        for mark in dict.fromkeys([separator, *SEPARATORS]):
            found.append(split(text if mark else re.sub(r" (?=[(\[])|,(?= )", "", text), mark))
        found.append(re.split(r"\s{2,}", text.strip()))  # aligned names of several words
    cells = found[0] if separator else None  # between the rows' own marks, "from" is a name too
    return [n for n in found if len(n) >= 3 and (n is cells or _PROSE.isdisjoint(n))]


def metres_in(unit: str) -> float | None:
    """NaN for degrees, and None for what is no unit."""
    if multiple := re.fullmatch(r"(\d{1,20}(\.\d+)?(e[-+]\d\d?)?) m", unit):
        return float(multiple[1])
    words = _words(unit)
    return next((metres for name, metres in _METRES.items() if re.fullmatch(name, words)), None)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|°", text.lower()))


def _parse(name: str) -> tuple[str, float | None]:
    """`x (mm)`, `x/mm` or `x_mm` -> ("x", 0.001)."""
    if bracket := _BRACKETS.search(name):
        return _words(name.replace(bracket[0], " ")), metres_in(bracket[1])
    stem, _, last = _words(name).rpartition(" ")
    if stem and (metres := metres_in(last)):
        return stem.removesuffix(" in"), metres
    return _words(name), None


def _bare(name: str) -> str:
    """`field.x`, `tx` or `x1 (mm)` -> "x"."""
    return _FILLER.sub("", _parse(name)[0]).strip()


def find_axes(names: list[str]) -> Axes | None:
    bare = list(map(_bare, names))
    counts = Counter(bare)
    bare = [name if counts[name] == 1 else "" for name in bare]  # x1 is no better than x2
    for known in [_parse(name)[0] for name in names], bare:  # x before pos_x
        plane = next((pair for pair in _PLANES if set(pair) <= set(known)), None)
        height = next((name for name in _HEIGHTS if name in known), None)
        if plane and height:
            return known.index(plane[0]), known.index(plane[1]), known.index(height)
    return None


def speaks_of_axes(names: list[str]) -> bool:
    """Whether these are coordinates of some kind, such as `y x depth` or `r theta phi`."""
    known = _POLAR.union(_HEIGHTS, *_PLANES)
    return sum(_bare(name) in known for name in names) >= 2


def check_unique(names: list[str], axes: Axes) -> None:
    stems = [_parse(name)[0] for name in names]
    for axis in axes:
        if stems.count(stems[axis]) > 1:
            raise UserError(f"Two columns are named {stems[axis]!r}. Rename one of them.")


def find_unit(names: list[str], axes: Axes) -> tuple[float, float, float] | None:
    (east, x), (north, y), (_, z) = (_parse(names[axis]) for axis in axes)
    if (east, north) in _DEGREES or math.isnan(x or 0) or math.isnan(y or 0):
        return math.nan, math.nan, z or 1.0
    stated = x or y or z  # "Easting (ft), Northing (ft), Elevation", or "x y z (mm)"
    return (x or stated, y or stated, z or stated) if stated else None
