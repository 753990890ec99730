"""Checkpoint files: only tensors and plain data, so that opening one never runs code."""

import json
import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from mpp.engine.compatibility import tensor_faults
from mpp.engine.published import check_name, convert, published_tensors
from mpp.engine.work_dir import find_reported
from mpp.errors import UserError
from mpp.io.atomic import atomic_write, write_bytes
from mpp.io.digests import digest_file
from mpp.registry import MODELS, TRANSFORMS
from mpp.zoo import find_weights, read_index
from mpp.zoo.old_format import Skipped, is_old_format, read_old_format

FORMAT_VERSION = 1
_WEIGHTS = ".safetensors"
_DAMAGE = (
    *(pickle.UnpicklingError, safetensors.SafetensorError),
    *(RuntimeError, OSError, EOFError, LookupError, TypeError, ValueError),
)
_SKIPPED = (
    *("argparse.Namespace", "numpy.dtype"),
    *("numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar"),  # moved in NumPy 2
)


def write_checkpoint(checkpoint: dict, path: Path) -> None:
    for name, tensor in checkpoint["state_dict"].items():
        if not _is_finite(tensor):
            raise UserError(
                f"{name} is no longer finite, so {path.name} was not saved. Earlier checkpoints "
                "are untouched. Try a lower learning rate, or --precision fp32."
            )
    try:
        with atomic_write(path) as file:
            torch.save({"format_version": FORMAT_VERSION, **checkpoint}, file)
    except (OSError, RuntimeError) as error:  # torch reports a failed write as a RuntimeError
        raise UserError(
            f"Cannot write {path} ({error}). Is the disk full? Earlier checkpoints are untouched."
        ) from error


def _is_finite(tensor: Tensor) -> bool:
    if tensor.is_floating_point() and tensor.numel():
        tensor = torch.stack(tensor.aminmax())  # keeps a NaN, and is several times as fast
    return bool(tensor.isfinite().all())


def write_weights(checkpoint: dict, path: Path, halve: bool = True) -> None:
    """A checkpoint's model as safetensors, with what it takes to use it. `halve` is to float16."""
    _check_suffix(path)
    kept = "dataset_meta", "fingerprints", "epoch", "seed"
    meta = {key: checkpoint["meta"].get(key) for key in kept}
    cfg = checkpoint["meta"]["cfg"]  # the rest of it holds the trainer's paths
    meta["cfg"] = {"model": cfg["model"], "inherited_backbone": bool(cfg.get("inherited_backbone"))}
    tensors = {name: _packed(tensor, halve) for name, tensor in checkpoint["state_dict"].items()}
    header = json.dumps({"format_version": FORMAT_VERSION, "meta": meta})
    write_bytes(path, safetensors.torch.save(tensors, {"mpp": header}))


def import_published(weights: str | Path, path: Path, name: str | None = None) -> None:
    """Write a published checkpoint as a weights file. `name` says which of the zoo's it is."""
    _check_suffix(path)
    if name:
        check_name(name)
    if not (tensors := published_tensors(_read(weights))):
        raise UserError(
            f"{weights} is no checkpoint of Point-MAE, MaskPoint or 3DETR. If mpp wrote it, it "
            "needs no import, and `mpp zoo pack` makes it a weights file."
        )
    state_dict, meta = convert(tensors, weights, name)
    write_weights({"state_dict": state_dict, "meta": meta}, path, halve=False)


def _check_suffix(path: Path) -> None:
    if path.suffix.lower() != _WEIGHTS:
        raise UserError(f"Weights are written as safetensors, so {path} should end in {_WEIGHTS}.")


def _packed(tensor: Tensor, halve: bool) -> Tensor:
    """A copy, as safetensors refuses tensors that share their memory."""
    fits = halve and tensor.is_floating_point() and tensor.half().isfinite().all()
    return (tensor.half() if fits else tensor).clone(memory_format=torch.contiguous_format)


def _locate(weights: str | Path) -> Path:
    """A zoo name wins over a folder of that name, which `./` still reaches."""
    if Path(weights).is_dir() and str(weights) not in read_index():
        return find_reported(Path(weights))
    return find_weights(weights)


def digest_checkpoint(path: str | Path) -> str:
    """Tells weights apart by their content, wherever they lie."""
    return digest_file(_locate(path))


def _open(file: Path) -> Any:
    if is_old_format(file):
        return read_old_format(file)
    if file.suffix.lower() != _WEIGHTS:
        with torch.serialization.safe_globals([(Skipped, name) for name in _SKIPPED]):
            # Mapped, so that only what is used is read: two thirds of a file are the optimiser's.
            # That fails on some file systems, and on a name not in UTF-8.
            with suppress(*_DAMAGE):
                return torch.load(file, map_location="cpu", weights_only=True, mmap=True)
            return torch.load(file, map_location="cpu", weights_only=True)
    with safetensors.safe_open(file, "pt") as weights:
        header, names = json.loads((weights.metadata() or {})["mpp"]), weights.keys()
        return {**header, "state_dict": {name: weights.get_tensor(name) for name in names}}


def _read(path: str | Path) -> Any:
    file = _locate(path)
    try:
        return _open(file)
    except _DAMAGE as error:
        raise UserError(
            f"Cannot open {path}: it is cut short, is no checkpoint of mpp's, or holds more than "
            "tensors and plain data."
        ) from error


def read_checkpoint(path: str | Path) -> dict:
    """A checkpoint of ours or a published one, a weights file, a zoo model, or a run's model."""
    checkpoint = _read(path)
    version = checkpoint.get("format_version") if isinstance(checkpoint, dict) else None
    if version is None and (tensors := published_tensors(checkpoint)):
        state_dict, meta = convert(tensors, path)
        return {"format_version": FORMAT_VERSION, "state_dict": state_dict, "meta": as_plain(meta)}
    if not isinstance(version, int) or "state_dict" not in checkpoint:
        raise UserError(f"{path} is not a checkpoint that mpp wrote, nor a published one.")
    if version > FORMAT_VERSION:
        raise UserError(f"{path} has format version {version}, from a later mpp. Upgrade mpp.")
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


def check_registered(cfg: Any, source: str | Path) -> None:
    """mmengine would import and call any dotted name, so a file must not choose one."""
    if isinstance(cfg, dict):
        name = str(cfg.get("type", "")).removeprefix("mpp.")
        if "type" in cfg and name not in (*MODELS.module_dict, *TRANSFORMS.module_dict):
            raise UserError(
                f"{source} needs the component {cfg['type']!r}, which is not registered. If it is "
                "your own, name its module in --custom-imports, or in a config's custom_imports."
            )
        cfg = list(cfg.values())
    for part in cfg if isinstance(cfg, list | tuple) else []:
        check_registered(part, source)


def as_plain(value: Any) -> Any:
    """Dicts, lists, numbers and text only."""
    return json.loads(json.dumps(value, default=str))
