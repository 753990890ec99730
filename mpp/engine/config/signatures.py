"""What a component's signature says about its options in a config."""

from collections.abc import Callable
from inspect import Parameter, signature
from types import NoneType
from typing import Any

from mmengine.hooks import EMAHook

from mpp.registry import package
from mpp.rules import alternatives


def read_options(component: Callable) -> dict[str, Any] | None:
    """The type of each option. None for someone else's component that takes any name."""
    layers = [component]
    if isinstance(component, type):  # `**kwargs` go to the next base that has an `__init__`
        layers = [vars(c)["__init__"] for c in component.__mro__[:-1] if "__init__" in vars(c)]
        if issubclass(component, EMAHook):  # its own go to an averager, of any type
            return None
    options: dict[str, Any] = {}
    for layer in layers:
        parameters = signature(layer).parameters.values()
        for parameter in parameters:
            if parameter.kind in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY):
                options.setdefault(parameter.name, _hint(parameter, package(layer)))
        if all(parameter.kind is not Parameter.VAR_KEYWORD for parameter in parameters):
            break
        if package(layer) not in ("mpp", "mmengine", "torch"):
            return None
    options.pop("self", None)
    return options


def _hint(parameter: Parameter, owner: str) -> Any:
    """Only our annotations are exact. Of mmengine's and torch's, numbers and switches count."""
    if owner == "mpp":
        return parameter.annotation
    if owner in ("mmengine", "torch") and parameter.name != "min_value":  # that may be a list
        kinds = alternatives(parameter.annotation)
        if parameter.annotation is Parameter.empty:
            kinds = [type(parameter.default)]
        if str not in kinds and (plain := [kind for kind in kinds if kind in (bool, int, float)]):
            hint = bool if plain == [bool] else float
            return hint | None if parameter.default is None or NoneType in kinds else hint
    return Any
