"""What a component's options may be. Its annotations say so, and `checked` holds it to them."""

from collections.abc import Callable, Sequence
from functools import wraps
from inspect import signature
from typing import Annotated, Concatenate, get_origin

from mpp.errors import UserError
from mpp.rules import list_of, number, rule_for, whole


class SettingError(UserError):
    """Its message starts with an option's name, so that the enclosing keys can go in front."""


COUNT, POSITIVE = whole(1), number("above 0", lambda x: x > 0)

Count = Annotated[int, COUNT]
CountOrZero = Annotated[int, whole(0)]
Counts = Annotated[Sequence[int], list_of(COUNT)]
Positive = Annotated[float, POSITIVE]
NonNegative = Annotated[float, number("of at least 0", lambda x: x >= 0)]
Share = Annotated[float, number("from 0 to 1", lambda x: 0 <= x <= 1)]
Rate = Annotated[float, number("of at least 0 and below 1", lambda x: 0 <= x < 1)]

_LEFT_OPEN = (int, float, list, tuple, Sequence)  # numbers and lists that state no range


def checked[S, **P](init: Callable[Concatenate[S, P], None]) -> Callable[Concatenate[S, P], None]:
    """For an `__init__`. Messages start with the class's `key_prefix`, if it has one."""

    @wraps(init)
    def checking(self: S, /, *args: P.args, **kwargs: P.kwargs) -> None:
        declared = signature(init)
        for name, value in declared.bind(self, *args, **kwargs).arguments.items():
            hint = declared.parameters[name].annotation
            if (get_origin(hint) or hint) in _LEFT_OPEN:
                continue
            rule = rule_for(hint)
            if not (rule.holds(value) or (value is False and rule.holds(None))):  # both mean "off"
                key = getattr(self, "key_prefix", "") + name
                raise SettingError(f"{key} must be {rule.words}, got {value!r}.")
        init(self, *args, **kwargs)

    return checking


def check_enough(key: str, wanted: int, available: int, what: str, source: str) -> None:
    """The option `key` asks for `wanted` of the things that the option `source` provides."""
    if wanted > available:
        raise SettingError(
            f"{key} asks for {wanted} {what}, but there are only {available}. Lower it, or raise "
            f"{source}."
        )
