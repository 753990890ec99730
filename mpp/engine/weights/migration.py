"""Settings that version 0.1 stored unchecked, rewritten as it understood them."""

from typing import Any

from mpp.engine.config.signatures import read_options
from mpp.engine.weights.classes import CLASS_KEYS
from mpp.registry import MODELS, TRANSFORMS, is_ours
from mpp.rules import rule_for

IGNORED = {"decoder": "width", "head": "num_categories"}  # the model sets these itself


def migrate(meta: dict) -> None:
    """In place. What is valid today stays as it is."""
    model = meta["cfg"]["model"]
    _respell(model)
    if _find_ours(model):
        for part, option in IGNORED.items():
            if isinstance(model.get(part), dict):
                model[part].pop(option, None)
    for key in CLASS_KEYS:
        if isinstance(names := meta["dataset_meta"].get(key), dict):
            meta["dataset_meta"][key] = list(names)


def _respell(cfg: Any) -> None:
    if isinstance(cfg, dict):
        options = ((kind := _find_ours(cfg)) and read_options(kind)) or {}
        for name in cfg.keys() & options:
            cfg[name] = _as_meant(cfg[name], options[name])
        cfg = list(cfg.values())
    for part in cfg if isinstance(cfg, list) else ():
        _respell(part)


def _find_ours(cfg: dict) -> Any:
    name = str(cfg.get("type")).removeprefix("mpp.")
    kind = MODELS.module_dict.get(name) or TRANSFORMS.module_dict.get(name)  # these import nothing
    return kind if kind and is_ours(kind) else None


def _as_meant(value: Any, hint: Any) -> Any:
    """Any value could be a flag, 5.0 could be a count, and 0 could switch a part off."""
    if hint is bool:
        return value if value is None else bool(value)
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    readings = value, whole, value or None
    return next(filter(rule_for(hint).holds, readings), value)
