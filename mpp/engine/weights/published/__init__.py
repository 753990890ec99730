"""Reading the checkpoints that the makers of Point-MAE, MaskPoint and 3DETR released."""

import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

from torch import Tensor

from mpp.engine.weights.published.converting import Conversion, describe, fit_to_model, rename_all
from mpp.engine.weights.published.layouts import LAYOUTS
from mpp.errors import UserError, unknown
from mpp.zoo import is_address, read_index

_WEIGHTS_KEYS = "base_model", "model_state_dict", "model"  # objects, parts, detection


def published_tensors(content: Any) -> dict[str, Tensor]:
    """The weights in a file that is laid out as theirs are. Any other file has none."""
    for key in _WEIGHTS_KEYS if isinstance(content, dict) else ():
        weights = content.get(key)
        if isinstance(weights, dict) and all(isinstance(t, Tensor) for t in weights.values()):
            parallel = all(str(name).startswith("module.") for name in weights)
            return {str(name).removeprefix("module." * parallel): t for name, t in weights.items()}
    return {}


def check_name(name: str) -> None:
    if name not in LAYOUTS:
        raise unknown("published model", name, LAYOUTS)


def convert(
    tensors: dict[str, Tensor], source: str | Path, name: str | None = None
) -> tuple[dict[str, Tensor], dict]:
    """Our `state_dict` and `meta`.

    Some models differ in no tensor's shape. Which one this is follows from `name`, from a `source`
    that is a zoo name or its URL, or from the makers' name for the file. Else a warning says
    which was assumed.
    """
    urls = {each: entry["weights"] for each, entry in read_index().items() if each in LAYOUTS}
    given = re.split("[?#]", str(source))[0] if is_address(source) else str(source)
    stated = [name] if name else [n for n in LAYOUTS if given in (n, f"zoo/{n}", urls[n])]
    named = [each for each in LAYOUTS if Path(urls[each]).name == Path(given).name]
    nearest = _find_nearest(tensors, stated or named)
    assuming = not stated and (not nearest or bool(nearest[0].faults))
    chosen, *others = _find_nearest(tensors, list(LAYOUTS)) if assuming else nearest
    if chosen.faults:
        raise UserError(
            f"{source} does not fit {chosen.name}{', nor another published model' * assuming}: "
            f"{chosen.faults[0]} ({len(chosen.faults)} differences in all). Only the published "
            "models in `mpp zoo list` can be converted."
        )
    if assuming:
        rivals = f" It could also be {' or '.join(each.name for each in others)}." if others else ""
        _warn_once(
            f"Assuming that {source} is {chosen.name}, with its classes and input.{rivals} "
            "To say which, use `mpp zoo import FILE OUT.safetensors --as NAME`."
        )
    return chosen.state_dict, describe(chosen.name)


def _find_nearest(tensors: dict[str, Tensor], names: list[str]) -> list[Conversion]:
    """Building a model takes time, so the tensors' names narrow the choice first."""
    renamed = _least_faulty([rename_all(tensors, name) for name in names])
    return _least_faulty(list(map(fit_to_model, renamed)))


def _least_faulty(conversions: list[Conversion]) -> list[Conversion]:
    fewest = min((len(each.faults) for each in conversions), default=0)
    return [each for each in conversions if len(each.faults) == fewest]


@cache  # a run reads its weights several times
def _warn_once(text: str) -> None:
    print(f"mpp: warning: {text}", file=sys.stderr)
