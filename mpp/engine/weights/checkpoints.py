"""Checkpoint files: only tensors and plain data, so that opening one never runs code."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mpp.engine.weights.compatibility import tensor_faults
from mpp.engine.weights.migration import migrate
from mpp.engine.weights.published import convert, published_tensors
from mpp.engine.weights.stored import check_form
from mpp.engine.work_dir import find_reported
from mpp.errors import UserError, naming
from mpp.io.atomic import atomic_write, write_bytes
from mpp.io.digests import digest_file
from mpp.io.outputs import blaming_disk
from mpp.zoo import find_weights, read_index
from mpp.zoo.formats import as_safetensors, open_weights

FORMAT_VERSION = 1
AFTER_A_FAILED_WRITE = (
    "Earlier checkpoints are untouched. Make room or mend that, and go on with --resume."
)


def write_checkpoint(checkpoint: dict, path: Path) -> None:
    if name := _find_non_finite(checkpoint["state_dict"]):
        raise UserError(
            f"{name} is no longer finite, so {path.name} was not saved. Earlier checkpoints "
            "are untouched. Try a lower learning rate, or --precision fp32."
        )
    with blaming_disk(f"write {path}", AFTER_A_FAILED_WRITE), atomic_write(path) as file:
        try:
            torch.save({"format_version": FORMAT_VERSION, **checkpoint}, file)
        except RuntimeError as error:
            # After a failed write, torch fails to close its archive. That error hides the first.
            cause = error.__context__ or error
            raise OSError(getattr(cause, "strerror", None) or cause) from error


def _find_non_finite(weights: Mapping[str, Tensor]) -> str | None:
    for name, tensor in weights.items():
        if tensor.is_floating_point() and tensor.numel():
            # The extremes keep a NaN, and are found several times as fast as each value is tested.
            extremes = (tensor if tensor.itemsize > 2 else tensor.float()).aminmax()
            if not torch.stack(extremes).isfinite().all():
                return name
    return None


def write_weights(checkpoint: dict, path: Path, halve: bool = True) -> None:
    """A checkpoint's model as safetensors, with what it takes to use it. `halve` is to float16."""
    kept = "dataset_meta", "fingerprints", "epoch", "seed"
    meta = {key: checkpoint["meta"].get(key) for key in kept}
    cfg = checkpoint["meta"]["cfg"]  # the rest of it holds the trainer's paths
    meta["cfg"] = {"model": cfg["model"], "inherited_backbone": bool(cfg.get("inherited_backbone"))}
    tensors = {name: _packed(tensor, halve) for name, tensor in checkpoint["state_dict"].items()}
    header = as_plain({"format_version": FORMAT_VERSION, "meta": meta})
    write_bytes(path, as_safetensors(tensors, header))


def _packed(tensor: Tensor, halve: bool) -> Tensor:
    """A copy, as safetensors refuses tensors that share their memory."""
    fits = halve and tensor.is_floating_point() and tensor.half().isfinite().all()
    return (tensor.half() if fits else tensor).clone(memory_format=torch.contiguous_format)


def locate_checkpoint(weights: str | Path) -> Path:
    """A zoo name wins over a folder of that name, which `./` still reaches."""
    if Path(weights).is_dir() and str(weights) not in read_index():
        return find_reported(Path(weights))
    return find_weights(weights)


def digest_checkpoint(path: str | Path) -> str:
    """Tells weights apart by their content, wherever they lie."""
    return digest_file(locate_checkpoint(path))


def read_checkpoint(path: str | Path) -> dict:
    """A checkpoint of ours or a published one, a weights file, a zoo model, or a run's model."""
    content = _open(path)
    if not (isinstance(content, dict) and "format_version" in content):
        if not (tensors := published_tensors(content)):
            raise UserError(
                f"{path} is not a checkpoint that mpp wrote, nor a published one, so it does not "
                "say which model it is. `mpp zoo list` has those that can be used."
            )
        content = _converted(tensors, path)
    return _checked(content, path)


def read_published(path: str | Path, name: str | None = None) -> dict | None:
    """None unless it is a published checkpoint. `name` says which of the zoo's it is."""
    tensors = published_tensors(_open(path))
    return _checked(_converted(tensors, path, name), path) if tensors else None


def _open(path: str | Path) -> Any:
    file = locate_checkpoint(path)
    with naming(file):
        return open_weights(file)


def _converted(tensors: dict[str, Tensor], source: str | Path, name: str | None = None) -> dict:
    state_dict, meta = convert(tensors, source, name)
    return {"format_version": FORMAT_VERSION, "state_dict": state_dict, "meta": as_plain(meta)}


def _checked(checkpoint: dict, source: str | Path) -> dict:
    with naming(source):
        version = checkpoint["format_version"]
        if type(version) is not int or version != FORMAT_VERSION:
            raise UserError(f"It has format version {version!r}. Upgrade mpp, which may know that.")
        check_form(checkpoint)
        migrate(checkpoint["meta"])
        if name := _find_non_finite(checkpoint["state_dict"]):
            raise UserError(f"Its weight {name} is not finite. Use an earlier checkpoint or copy.")
    return checkpoint


def load_weights(
    model: nn.Module, weights: Mapping[str, Tensor], source: str | Path, parts: Sequence[str] = ()
) -> None:
    """Load every tensor of `model`, or of its named `parts`, or else none."""
    own = {k: v for k, v in model.state_dict().items() if not parts or k.partition(".")[0] in parts}
    if faults := tensor_faults(own, weights):
        remedy = (
            "Give model.backbone the settings that it was trained with."
            if parts
            else "Use the config that it was trained with, or fine-tune its backbone with --init."
        )
        raise UserError(
            f"{source} holds another model: {faults[0]} ({len(faults)} differences in all). "
            + remedy
        )
    model.load_state_dict(weights, strict=not parts)


def as_plain(value: Any) -> Any:
    """Dicts, lists, numbers and text only."""
    return json.loads(json.dumps(value, default=str))
