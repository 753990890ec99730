"""What a value in a config may be, as an annotation says it."""

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from os import PathLike
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin


class Rule(NamedTuple):
    words: str
    holds: Callable[[Any], bool]


def whole(least: int) -> Rule:
    return Rule(
        f"a whole number of at least {least}", lambda x: _PLAIN[int].holds(x) and x >= least
    )


def number(words: str, within: Callable[[Any], bool]) -> Rule:
    return Rule(
        f"a number {words}", lambda x: _PLAIN[float].holds(x) and math.isfinite(x) and within(x)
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


OPTIONS = Rule("a dict of options", lambda x: isinstance(x, Mapping))
_PLAIN = {
    bool: Rule("True or False", lambda x: x in (True, False, None)),
    int: Rule("a whole number", lambda x: isinstance(x, Integral) and not isinstance(x, bool)),
    float: Rule(
        "a number", lambda x: isinstance(x, Real) and not (isinstance(x, bool) or math.isnan(x))
    ),
    str: Rule("text", lambda x: isinstance(x, str | PathLike)),
    dict: OPTIONS,
    NoneType: Rule("None", lambda x: x is None),
}


def alternatives(hint: Any) -> list:
    return list(get_args(hint)) if get_origin(hint) in (Union, UnionType) else [hint]


def rule_for(hint: Any) -> Rule:
    """A type that no config can spell takes anything, or beside others, its own instances."""
    if len(kinds := alternatives(hint)) > 1:
        classes = tuple(kind for kind in kinds if isinstance(kind, type) and kind not in _PLAIN)
        rules = [rule_for(kind) for kind in kinds if kind not in classes]
        return Rule(
            ", or ".join(rule.words for rule in rules),
            lambda x: isinstance(x, classes) or any(rule.holds(x) for rule in rules),
        )
    if get_origin(hint) is Annotated:
        return hint.__metadata__[0]
    if get_origin(hint) in (list, tuple, Sequence):
        return list_of(rule_for(get_args(hint)[0]))
    return _PLAIN.get(hint, Rule("anything", lambda _: True))
