"""Write model_zoo.md and model-index.yml from the index, after adding any new weights to it."""

import argparse
import json
import sys
from pathlib import Path

import yaml

from mpp.errors import UserError
from mpp.io.atomic import write_bytes, write_text
from mpp.io.digests import digest_file
from mpp.zoo import entries
from mpp.zoo.pages import render_pages

ROOT = Path(__file__).resolve().parents[1]
HEADING = (
    "# Our own weights. tools/update_zoo.py writes this file from `mpp zoo publish`'s entries."
)


def add(folder: Path, replace: bool) -> None:
    """Put what `mpp zoo publish` wrote into the index, and into the package unless it is hosted."""
    entry = json.loads((folder / "entry.json").read_bytes())
    name, (group,) = entry.pop("name"), entries.read_groups("own")
    file = folder / f"{name}.safetensors"
    if name in entries.read_part("published") or (name in group["rows"] and not replace):
        raise UserError(f"The zoo has a {name} already. If it is ours, --replace replaces it.")
    if entry["config"].endswith(".py"):
        raise UserError(f"No config trains {name}. Add configs/zoo/{name}.py, and publish again.")
    if "WEIGHTS" in entry["train_flags"]:
        raise UserError(f"Add the weights that {name} started from first, and publish it again.")
    if digest_file(file) != entry["sha256"]:
        raise UserError(f"{file} is not the file that was scored. Publish it again.")
    shipped = entries.FOLDER / "weights" / file.name
    if entries.is_address(entry["weights"]):
        shipped.unlink(missing_ok=True)
    else:
        write_bytes(shipped, file.read_bytes())
        entry["weights"] = f"weights/{file.name}"
    group["rows"][name] = entry
    text = yaml.safe_dump([group], sort_keys=False, allow_unicode=True, width=100)
    write_text(entries.part_file("own"), f"{HEADING}\n{text}")


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, metavar="DIR", help="of `mpp zoo publish`")
    parser.add_argument("--replace", action="store_true", help="our weights of the same name")
    args = parser.parse_args(argv)
    if not entries.FOLDER.resolve().is_relative_to(ROOT / "mpp"):
        sys.exit(f"The mpp in use is not that of {ROOT}. Install it with pip install -e.")
    try:
        for folder in args.folders:
            add(folder, args.replace)
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")
    finally:  # the pages follow whatever was added
        for name, text in render_pages().items():
            write_text(ROOT / name, text)


if __name__ == "__main__":
    main()
