"""Rules that lead from the makers' names for their tensors to ours."""

import re
from functools import cache

# Their module or tensor, and ours, or None to discard it. `*` stands for a layer's number.
Rules = dict[str, str | None]


def within(theirs: str, ours: str, rules: Rules) -> Rules:
    """The rules for a part that has these prefixes in the whole."""
    return {theirs + key: target and ours + target for key, target in rules.items()}


def discarded(*names: str) -> Rules:
    return dict.fromkeys(names)


def rename(key: str, rules: Rules) -> str | None:
    """Our name for their tensor, or None if it is discarded. A KeyError if no rule knows it."""
    for theirs, ours in rules.items():
        if match := _pattern(theirs).match(key):
            return ours and ours.replace("*", "".join(match.groups())) + key[match.end() :]
    raise KeyError(key)


@cache
def _pattern(name: str) -> re.Pattern:
    return re.compile(re.escape(name).replace(r"\*", r"(\d+)") + r"(?=\.|$)")
