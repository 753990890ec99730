"""A checkpoint's model alone, as a weights file."""

from pathlib import Path

from mpp.engine.weights.checkpoints import (
    locate_checkpoint,
    read_checkpoint,
    read_published,
    write_weights,
)
from mpp.engine.weights.published import check_name
from mpp.errors import UserError
from mpp.io.outputs import check_apart
from mpp.zoo.formats import SAFETENSORS


def pack_checkpoint(checkpoint: str | Path, path: Path) -> None:
    _check_output(checkpoint, path)
    write_weights(read_checkpoint(checkpoint), path)


def import_published(weights: str | Path, path: Path, name: str | None = None) -> None:
    """Its values stay unrounded. `name` says which of the zoo's it is."""
    if name:
        check_name(name)
    _check_output(weights, path)
    if not (checkpoint := read_published(weights, name)):
        raise UserError(
            f"{weights} is no checkpoint of Point-MAE, MaskPoint or 3DETR. If mpp wrote it, it "
            "needs no import, and `mpp zoo pack` makes it a weights file."
        )
    write_weights(checkpoint, path, halve=False)


def _check_output(source: str | Path, path: Path) -> None:
    if path.suffix.lower() != SAFETENSORS:
        raise UserError(f"Weights are safetensors, so {path} should end in {SAFETENSORS}.")
    check_apart([locate_checkpoint(source)], path)
