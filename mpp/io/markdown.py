"""Pieces of Markdown."""

import html
import re
from collections.abc import Iterable, Sequence

_ACTIVE = re.compile(
    r"[\\`*\[\]|$~]|\b_+|_+\b"  # an underscore within a word is plain
    r"|^[#+-]|#$"  # headings, and items of a list
)


def escape(text: str) -> str:
    """Names and messages on one line, with whatever Markdown or HTML would act on escaped."""
    marked = _ACTIVE.sub(lambda found: "\\" + "\\".join(found[0]), " ".join(text.split()))
    marked = re.sub(r"^(\d+)([.)](?: |$))", r"\1\\\2", marked)
    return html.escape(marked, quote=False)  # not every renderer knows \<


def table(titles: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    """The cells are Markdown already."""
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
