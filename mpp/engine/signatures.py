"""What a component's signature says about its options in a config."""

from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, signature
from math import isnan
from numbers import Integral, Real
from os import PathLike
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from mpp.registry import package

_KINDS: dict[Any, tuple[str, Callable[[Any], bool]]] = {
    bool: ("True or False", lambda x: isinstance(x, Integral) and x in (0, 1)),
    int: ("a whole number", lambda x: isinstance(x, Integral) and not isinstance(x, bool)),
    float: ("a number", lambda x: isinstance(x, Real) and not (isinstance(x, bool) or isnan(x))),
    str: ("text", lambda x: isinstance(x, str | PathLike)),
    dict: ("a dict", lambda x: isinstance(x, Mapping)),
    NoneType: ("None", lambda x: x is None),
}
_LISTS = (list, tuple, Sequence)


def read_options(component: Callable) -> dict[str, Any] | None:
    """The type of each option. None for someone else's component that takes any name."""
    layers = [component]
    if isinstance(component, type):  # `**kwargs` go to the next base that has an `__init__`
        layers = [vars(c)["__init__"] for c in component.__mro__[:-1] if "__init__" in vars(c)]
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
    if owner in ("mmengine", "torch"):
        kinds = _alternatives(parameter.annotation)
        if parameter.annotation is Parameter.empty:
            kinds = [type(parameter.default)]
        if str not in kinds and (plain := [kind for kind in kinds if kind in (bool, int, float)]):
            hint = bool if plain == [bool] else float
            return hint | None if parameter.default is None or NoneType in kinds else hint
    return Any


def _alternatives(hint: Any) -> list:
    return list(get_args(hint)) if get_origin(hint) in (Union, UnionType) else [hint]


def fits(value: Any, hint: Any) -> bool:
    """Whether a value may be of this type. Types that a config cannot spell pass."""
    if len(kinds := _alternatives(hint)) > 1:
        spelt = [kind for kind in kinds if not (isinstance(kind, type) and kind not in _KINDS)]
        other = tuple(kind for kind in kinds if kind not in spelt)
        return isinstance(value, other) or any(fits(value, kind) for kind in spelt)
    if get_origin(hint) in _LISTS:
        listed = isinstance(value, list | tuple | range)
        return listed and all(fits(member, get_args(hint)[0]) for member in value)
    return hint not in _KINDS or _KINDS[hint][1](value)


def describe(hint: Any) -> str:
    """Such as "a whole number or None"."""
    names = [
        f"a list, each {describe(get_args(kind)[0])}"
        if get_origin(kind) in _LISTS
        else _KINDS.get(kind, [None])[0]
        for kind in _alternatives(hint)
    ]
    return " or ".join(filter(None, names))
