"""Names that came with files, made safe to show."""

import re

# What a terminal obeys, what reorders a line, and the bytes of a file name that are not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line, with such characters spelt as in a Python string."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def printable_lines(text: str) -> str:
    """Likewise, for a message whose line breaks are its own."""
    return "\n".join(map(printable, text.split("\n")))
