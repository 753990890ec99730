"""Say what files hold: their points, bounds, faces, fields and unit."""

import argparse
import json
import math
from typing import TYPE_CHECKING, Any

from mpp.cli.failures import Failures
from mpp.io.printing import printable

if TYPE_CHECKING:
    from mpp.io.cloud import Cloud


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="files, folders or globs")
    parser.add_argument("--json", action="store_true", help="print a JSON object for each file")


def run(args: argparse.Namespace) -> None:
    from mpp.io.reading import read_points

    with Failures() as failures:
        for file in failures.find_files(args.files):
            with failures.noting():
                facts = _describe(read_points(file))
                print(json.dumps(facts) if args.json else _in_words(facts))


def _describe(cloud: "Cloud") -> dict[str, Any]:
    return {
        "file": str(cloud.path),
        "points": len(cloud.xyz),
        "dropped": cloud.dropped,
        "min": [float(axis.min()) for axis in cloud.xyz.T],
        "max": [float(axis.max()) for axis in cloud.xyz.T],
        "faces": 0 if cloud.faces is None else len(cloud.faces),
        "fields": list(cloud.fields),
        "unit": cloud.unit and [None if math.isnan(size) else size for size in cloud.unit],
    }


def _in_words(facts: dict[str, Any]) -> str:
    counts = [f"{facts[key]:,} {key}" for key in ("points", "dropped", "faces") if facts[key]]
    lines = [f"{facts['file']}: {', '.join(counts)}"]
    units = facts["unit"] or [0] * 3
    for axis, low, high, unit in zip("xyz", facts["min"], facts["max"], units, strict=True):
        words = "degrees" if unit is None else "metres" if unit == 1 else f"units of {unit:.7g} m"
        digits = 10 if max(-low, high) > 1e4 else 7  # millimetres of survey coordinates
        lines.append(
            f"  {axis}  {low:.{digits}g} to {high:.{digits}g} {words * (unit != 0)}".rstrip()
        )
    if facts["fields"]:
        lines.append(f"  fields: {', '.join(facts['fields'])}")
    return "\n".join(map(printable, lines))
