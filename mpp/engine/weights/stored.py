"""What a file says of its model is only data: checked for its types, and built within bounds."""

import math
import reprlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from mmengine.registry import Registry
from torch import Tensor
from torch.overrides import TorchFunctionMode

import mpp.models  # noqa: F401  (registers the components)
from mpp.engine.weights.classes import CLASS_KEYS
from mpp.errors import UserError, naming
from mpp.io.units import UNITS
from mpp.registry import MODELS, TRANSFORMS

_MAX_COUNT = 10**6
_COUNTS = {
    *("num_points", "num_patches", "patch_size", "num_queries", "num_real", "num_fake"),
    *("num_classes", "category_parts"),
}
_AS_WRITTEN = "Use a file as mpp wrote it."

# Forms. A dict gives the form of each key that is there, a list that of each item, and a set the
# values. A key that ends in ! must be there. A data set of the user's may describe itself freely,
# so a checkpoint is held only to what training needs.
_CHECKPOINT = {
    "state_dict!": dict,
    "meta!": {
        "cfg!": {"model!": dict, "init_from": str},
        "dataset_meta": {
            **dict.fromkeys((*CLASS_KEYS, "category_parts", "label_ids"), Collection),
            "ignored_labels": dict,
        },
        "fingerprints": [str],
        **dict.fromkeys(("epoch", "iter", "seed"), int),
    },
}
_RESUMABLE = {"optimizer!": dict, "param_schedulers!": [dict], "meta": {"iter!": int, "seed!": int}}
_INHERITABLE = {
    "backbone": dict,
    "grouper": {"patch_size": int},
    "data_preprocessor": {"up": {"x", "y", "z"}},
}
_FOR_INFERENCE = {
    **{key: [str | int | float] for key in CLASS_KEYS},
    "label_ids": [int],
    "up": {"x", "y", "z"},
    "units": {*UNITS},
    "unit_sphere": bool,
}


def check_form(checkpoint: dict) -> None:
    """Afterwards `meta` has a `cfg.model` and a `dataset_meta`, and `state_dict` only tensors."""
    _check(checkpoint, _CHECKPOINT)
    if "optimizer" in checkpoint:
        _check(checkpoint, _RESUMABLE)
    for name, tensor in checkpoint["state_dict"].items():
        if not (isinstance(name, str) and isinstance(tensor, Tensor) and _is_dense(tensor)):
            raise UserError(f"Its weight {name} is no ordinary tensor. {_AS_WRITTEN}")
    checkpoint["meta"]["dataset_meta"] = checkpoint["meta"].get("dataset_meta") or {}


def check_inheritable(model: dict, source: str | Path) -> None:
    """The settings that a stored model's config passes on to another."""
    with naming(source):
        _check(model, _INHERITABLE, "meta.cfg.model")
    check_counts(model.get("grouper"), source)


def _is_dense(tensor: Tensor) -> bool:
    return tensor.layout == torch.strided and not (tensor.is_meta or tensor.is_quantized)


def _check(value: Any, form: Any, key: str = "") -> None:
    def require(holds: bool, instead: str) -> None:
        if not holds:
            raise UserError(f"Its {key} is {reprlib.repr(value)}, {instead}. {_AS_WRITTEN}")

    match form:
        case set():
            require(isinstance(value, str) and value in form, f"not one of {sorted(form)}")
        case list():
            require(isinstance(value, list | tuple), "not a list")
            for index, item in enumerate(value):
                _check(item, form[0], f"{key}[{index}]")
        case dict():
            require(isinstance(value, dict), "not a dict")
            for marked, inner in form.items():
                name = marked.removesuffix("!")
                path = f"{key}.{name}" if key else name
                if value.get(name) is not None:
                    _check(value[name], inner, path)
                elif marked != name:
                    raise UserError(f"It lacks {path}. {_AS_WRITTEN}")
        case _:
            require(isinstance(value, form), "of the wrong type")


def check_registered(
    cfg: Any, source: str | Path, registries: Sequence[Registry] = (MODELS, TRANSFORMS)
) -> None:
    """mmengine would import and call any dotted name, so a file must not choose one."""
    known = {name for registry in registries for name in registry.module_dict}
    for key, value in _settings(cfg):
        if key == "type" and str(value).removeprefix("mpp.") not in known:
            raise UserError(
                f"{source} needs the component {value!r}, which is not registered. If it is "
                "your own, name its module in --custom-imports, or in a config's custom_imports."
            )


def check_counts(cfg: Any, source: str | Path) -> None:
    """Of what takes memory and time, though no weights may show it."""
    for key, value in _settings(cfg):
        if key in _COUNTS and isinstance(value, int | float) and value > _MAX_COUNT:
            raise UserError(
                f"{source} has {key}={value}, and the limit is {_MAX_COUNT:,}. {_AS_WRITTEN}"
            )


def _settings(cfg: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each value at any depth, with the nearest key above it, or the end of a dotted one."""
    yield key, cfg
    if isinstance(cfg, Mapping):
        for name, value in cfg.items():
            yield from _settings(value, str(name).rpartition(".")[2])
    elif isinstance(cfg, list | tuple):
        for value in cfg:
            yield from _settings(value, key)


class _Bounded(TorchFunctionMode):
    """Stops a model that outgrows `weights` while it is built, before it takes the memory.

    There is room to spare for what a model makes but does not save, and so that one which differs
    a little gets the message that names the tensor.
    """

    _MAKERS = torch.empty, torch.zeros, torch.ones, torch.rand, torch.randn

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.tensors = 4 * len(weights) + 1000
        self.values = 4 * sum(tensor.numel() for tensor in weights.values()) + 10**7

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in self._MAKERS and args:
            self.tensors -= 1
            self.values -= max(math.prod(args[0] if isinstance(args[0], Sequence) else args), 0)
            if min(self.tensors, self.values) < 0:
                raise UserError(
                    f"Its config describes a far larger model than its weights. {_AS_WRITTEN}"
                )
        return func(*args, **(kwargs or {}))


def build_stored(cfg: Any, weights: Mapping[str, Tensor], source: str | Path) -> Any:
    """A model, or a part of one, from the config that is stored with these `weights`."""
    check_registered(cfg, source)
    check_counts(cfg, source)
    with naming(source), _Bounded(weights):
        return MODELS.build(cfg)


def build_stored_model(checkpoint: dict, source: str | Path) -> Any:
    """The model that it describes, with its `dataset_meta` and with fresh weights."""
    meta = checkpoint["meta"]
    model = build_stored(meta["cfg"]["model"], checkpoint["state_dict"], source)
    model.dataset_meta = {k: v for k, v in meta["dataset_meta"].items() if v is not None}
    with naming(source):
        if not hasattr(model, "data_preprocessor"):
            raise UserError(f"Its config describes only a part of a model. {_AS_WRITTEN}")
        _check(model.dataset_meta, _FOR_INFERENCE, "meta.dataset_meta")
        _check_lengths(model)
    return model


def _check_lengths(model: Any) -> None:
    outputs = getattr(model, "num_classes", None)
    lengths = dict.fromkeys([getattr(model, "classes_key", "classes"), "label_ids"], outputs)
    if parts := getattr(model, "category_parts", None):
        lengths["classes"] = len(parts)
    for key, length in lengths.items():
        if length and key in model.dataset_meta and len(names := model.dataset_meta[key]) != length:
            raise UserError(f"It has {len(names)} {key} for a model of {length}. {_AS_WRITTEN}")
