"""The models that come with weights."""

import json
from pathlib import Path
from typing import Any

from mpp.errors import UserError, unknown

_FOLDER = Path(__file__).parent


def read_index() -> dict[str, dict[str, Any]]:
    """Each model by name: its `task`, `config`, `weights` (a path) and `metrics`."""
    entries = json.loads((_FOLDER / "index.json").read_bytes())
    return {each["name"]: each | {"weights": str(_FOLDER / each["weights"])} for each in entries}


def find_weights(weights: str | Path) -> Path:
    """A file, or else the file of the zoo's model of that name."""
    if Path(weights).is_file():
        return Path(weights)
    name, index = str(weights).removeprefix("zoo/"), read_index()
    if name in index:
        return Path(index[name]["weights"])
    if Path(name).suffix or len(Path(name).parts) > 1:
        raise UserError(
            f"There is no checkpoint file {weights}. Give a .pth or .safetensors file, or a name "
            "from `mpp zoo list`."
        )
    raise unknown("zoo model or weights file", name, index)
