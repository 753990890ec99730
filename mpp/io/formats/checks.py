"""Why a file is refused. Each claim of a header is checked before room is made for it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from mpp.errors import UserError

MAX_POINTS = 200_000_000  # in one file, which is read whole
MAX_BYTES = 16 * 10**9  # that a compressed file unpacks to
_PADDING = b"\0\x1a \t\r\n"  # what some writers leave after the last row


class Unreadable(ValueError):
    """A reader's cause, as "it ...", and the remedy. `refusing` adds the file's name."""

    def __init__(self, cause: str, remedy: str = "Copy it again, or export it anew") -> None:
        super().__init__(f"{cause}. {remedy}.")


@contextmanager
def refusing(start: str) -> Iterator[None]:
    """Around a reader: whatever it raises becomes a `UserError` whose message has this `start`."""
    try:
        yield
    except UserError:
        raise
    except Unreadable as error:
        raise UserError(f"{start}: {error}") from error
    except MemoryError as error:
        raise UserError(f"{start}: it does not fit in memory. Split it into tiles.") from error
    except Exception as error:  # in a library, damage can raise anything
        if isinstance(error, OSError) and error.filename:
            cause = Unreadable(
                f"it cannot be opened ({error.strerror})", "Check its path and rights"
            )
        else:
            detail = f"{type(error).__name__}: {brief(error)}"
            cause = Unreadable(f"it is damaged, cut short or of another format ({detail})")
        raise UserError(f"{start}: {cause}") from error


def brief(error: Exception) -> str:
    return " ".join(str(error).split())[:300].rstrip(".")


def check_count(count: int) -> None:
    if count <= 0:
        raise Unreadable("it holds no points", "Give a cloud that has some")
    if count > MAX_POINTS:
        raise Unreadable(
            f"it has {count:,} points, and the limit is {MAX_POINTS:,}", "Split it into tiles"
        )


def check_marks(path: Path, mark: bytes) -> None:
    """For text with no count: each point has a `mark`, and those are far quicker to count."""
    if path.stat().st_size > 6 * MAX_POINTS:  # "0 0 0" is the shortest line
        with path.open("rb") as file:
            blocks = iter(partial(file.read, 1 << 22), b"")
            check_count(sum(block.count(mark) for block in blocks) or 1)


def check_unpacked(size: int) -> None:
    if size > MAX_BYTES:
        raise Unreadable(
            f"it unpacks to {size / 1e9:,.0f} GB, and the limit is {MAX_BYTES / 1e9:,.0f} GB",
            "Split it into tiles, or leave out its largest fields",
        )


def check_whole(found: int, promised: int, things: str) -> None:
    if found < promised:
        raise Unreadable(f"it is cut short, with {max(found, 0):,} of {promised:,} {things}")


def check_spent(more: object) -> None:
    """With more than its header says, a file would lose points, or its columns would be mixed."""
    if more:
        raise Unreadable(
            "it holds more than its header describes",
            "Correct the header's counts and fields, or export it anew",
        )


def unpadded(data: bytes) -> bytes:
    return data.rstrip(_PADDING)


def check_distinct(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise Unreadable(f"its header has {name!r} twice", "Rename or remove one")
