"""Building the part that a config puts in one of a model's places."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import UnionType
from typing import Any

from mpp.models.settings import SettingError
from mpp.registry import MODELS, is_ours, look_up

# Options that the model gives its parts, and what they follow from.
_SOURCES = {
    "width": "model.backbone.width",
    "encoder": "model.backbone",
    "num_categories": "model.category_parts",
}


@contextmanager
def within(key: str) -> Iterator[None]:
    """Around code that names options which lie under `key`."""
    try:
        yield
    except SettingError as error:
        raise SettingError(f"{key}.{error}") from None


def build_part(key: str, cfg: Mapping, fits: type | UnionType, **given: Any) -> Any:
    """Build the config at `key`, with the options that the model has `given` it.

    Of our own classes, only those that `fits` names can work here. Any other is taken on trust.
    """
    with within(key):
        if "type" not in cfg:
            raise SettingError("type is missing. Name the part's class in it.")
        kind: Any = look_up(MODELS, cfg["type"])
        if is_ours(kind) and not issubclass(kind, fits):
            known = MODELS.module_dict.items()
            names = [name for name, each in known if is_ours(each) and issubclass(each, fits)]
            remedy = f"Use {' or '.join(names)}." if names else "Leave it out."
            raise SettingError(f"type cannot be {kind.__name__} in this model. {remedy}")
        for name, value in given.items():
            if cfg.get(name, value) != value:
                raise SettingError(f"{name} follows from {_SOURCES[name]}. Leave it out.")
        return MODELS.build(cfg, default_args=given)
