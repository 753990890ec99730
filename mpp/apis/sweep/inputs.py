"""What a run depends on beside its config, each with a digest of its content."""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from mmengine.config import Config

from mpp.datasets.cache import Fields, load_packed
from mpp.datasets.folders.tree import RUNS
from mpp.engine.config.keys import STAGES
from mpp.engine.weights.checkpoints import digest_checkpoint
from mpp.io.digests import digest_file
from mpp.io.results import is_result
from mpp.io.sources import walk_folder

# These come and go in a data set's folder, if that is also where its user works.
_NOT_DATA = {".log", ".out", ".err", ".md", ".py", ".pyc", ".ipynb", ".sh", ".png", ".html", ".zip"}


class Input(NamedTuple):
    path: str
    is_data: bool  # a data set's folder, or else weights

    def digest(self) -> str | None:
        return _digest_folder(Path(self.path)) if self.is_data else digest_checkpoint(self.path)


def find_inputs(cfg: Config) -> list[Input]:
    loaders = filter(None, (cfg.get(f"{stage}_dataloader") for stage in STAGES))
    roots = dict.fromkeys(loader.dataset.get("data_root") for loader in loaders)
    found = [Input(str(root), is_data=True) for root in roots if root]
    start = cfg.get("init_from") or cfg.get("load_from")
    return [*found, Input(str(start), is_data=False)] if start else found


def _digest_folder(root: Path) -> str | None:
    """By content, so that a copy is the same data. The cache spares reading it each time."""
    files = list(filter(_is_data, _walk(root))) if root.is_dir() else []
    if not files:
        return None  # the run will say what is missing
    names = [file.relative_to(root).as_posix() for file in files]

    def read() -> Iterator[Fields]:
        return ({"sha256": np.array([digest_file(file)], "S64")} for file in files)

    digests = load_packed("digests", {"root": str(root.resolve())}, files, len(files), read, names)
    return hashlib.sha256(json.dumps(names).encode() + digests.tobytes()).hexdigest()


def _walk(root: Path) -> Iterator[Path]:
    return (file for file in walk_folder(root) if RUNS not in file.parts[len(root.parts) :])


def _is_data(file: Path) -> bool:
    readable = file.is_file() and os.access(file, os.R_OK)
    return readable and file.suffix.lower() not in _NOT_DATA and not is_result(file)
