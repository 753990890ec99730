"""What a component's options may be. Its annotations say so, and `checked` holds it to them."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from inspect import signature
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Concatenate, NamedTuple, Union, get_args, get_origin

from mpp.errors import UserError


class SettingError(UserError):
    """Its message starts with an option's name, so that the enclosing keys can go in front."""


class Rule(NamedTuple):
    words: str
    holds: Callable[[Any], bool]


def whole(least: int) -> Rule:
    return Rule(
        f"a whole number of at least {least}",
        lambda x: isinstance(x, Integral) and not isinstance(x, bool) and int(x) >= least,
    )


def number(words: str, within: Callable[[Any], bool]) -> Rule:
    return Rule(
        f"a number {words}",
        lambda x: (
            isinstance(x, Real)
            and not isinstance(x, bool)
            and -math.inf < float(x) < math.inf
            and within(x)
        ),
    )


def list_of(each: Rule, least: int = 0, exactly: int | None = None) -> Rule:
    count = f"{exactly} " if exactly else f"{least} or more " if least else ""
    return Rule(
        f"a list of {count}values, each {each.words}",
        lambda x: (
            isinstance(x, Sequence)
            and not isinstance(x, str)
            and (len(x) == exactly if exactly else len(x) >= least)
            and all(map(each.holds, x))
        ),
    )


COUNT, POSITIVE = whole(1), number("above 0", lambda x: x > 0)
OPTIONS = Rule("a dict of options", lambda x: isinstance(x, Mapping))

Count = Annotated[int, COUNT]
CountOrZero = Annotated[int, whole(0)]
Counts = Annotated[Sequence[int], list_of(COUNT)]
Positive = Annotated[float, POSITIVE]
NonNegative = Annotated[float, number("of at least 0", lambda x: x >= 0)]
Share = Annotated[float, number("from 0 to 1", lambda x: 0 <= x <= 1)]
Rate = Annotated[float, number("of at least 0 and below 1", lambda x: 0 <= x < 1)]

_PLAIN = {
    bool: Rule("True or False", lambda x: x in (True, False, None)),
    str: Rule("text", lambda x: isinstance(x, str)),
    dict: OPTIONS,
    NoneType: Rule("None", lambda x: x is None or x is False),
}


def _rules(annotation: Any) -> list[Rule]:
    """One for each alternative. There are none for a type that no config can hold."""
    if get_origin(annotation) is Annotated:
        return list(annotation.__metadata__)
    if get_origin(annotation) in (Union, UnionType):
        return [rule for each in get_args(annotation) for rule in _rules(each)]
    return [_PLAIN[annotation]] if annotation in _PLAIN else []


def checked[S, **P](init: Callable[Concatenate[S, P], None]) -> Callable[Concatenate[S, P], None]:
    """For an `__init__`. Messages start with the class's `key_prefix`, if it has one."""

    @wraps(init)
    def checking(self: S, /, *args: P.args, **kwargs: P.kwargs) -> None:
        declared = signature(init)
        for name, value in declared.bind(self, *args, **kwargs).arguments.items():
            rules = _rules(declared.parameters[name].annotation)
            if rules and not any(rule.holds(value) for rule in rules):
                key = getattr(self, "key_prefix", "") + name
                wanted = ", or ".join(rule.words for rule in rules)
                raise SettingError(f"{key} must be {wanted}, got {value!r}.")
        init(self, *args, **kwargs)

    return checking


def check_enough(key: str, wanted: int, available: int, what: str, source: str) -> None:
    """The option `key` asks for `wanted` of the things that the option `source` provides."""
    if wanted > available:
        raise SettingError(
            f"{key} asks for {wanted} {what}, but there are only {available}. Lower it, or raise "
            f"{source}."
        )
