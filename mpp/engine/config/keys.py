"""A config's values by their dotted keys."""

from collections.abc import Mapping
from typing import Any

STAGES = ("train", "val", "test")  # as in `train_dataloader`


def flatten(nested: Any, prefix: str = "") -> dict[str, Any]:
    """Each value at any depth of dicts, and each of those dicts too."""
    flat: dict[str, Any] = {}
    for name, value in nested.items():
        flat[key := f"{prefix}{name}"] = value
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{key}.")
    return flat


def leaves(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    return {key: x for key, x in flatten(nested, prefix).items() if not isinstance(x, Mapping)}
