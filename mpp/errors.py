"""Mistakes that a user can mend."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

# What to install for each extra. `pip install mpp[las]` could fetch another project from PyPI.
EXTRAS = {
    "las": "laspy lazrs pyproj",
    "pcd": "pypcd4",
    "onnx": "onnx onnx-ir onnxruntime onnxscript",
}
_MOST_LISTED = 20  # names in a message


class UserError(ValueError):
    """Bad input. The message names the cause and the remedy, so commands show no traceback."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> UserError:
    """The error for a name that is not among `choices`, with the nearest one suggested."""
    choices = sorted(choices)
    if near := nearest(name, choices):
        remedy = f"Did you mean {near!r}?"
    elif len(choices) > _MOST_LISTED:
        remedy = f"The nearest are: {', '.join(get_close_matches(str(name), choices, cutoff=0))}."
    else:
        remedy = f"Choose from: {', '.join(choices)}."
    return UserError(f"Unknown {kind} {name!r}. {remedy}")


def nearest(name: object, choices: Iterable[str], likeness: float = 0.6) -> str | None:
    """The choice that is most like the name, whatever its case, if it is like enough."""
    spellings = {choice.lower(): choice for choice in choices}
    near = get_close_matches(str(name).lower(), spellings, n=1, cutoff=likeness)
    return spellings[near[0]] if near else None


def find_message(traceback: str) -> str | None:
    """That of the `UserError` which another process has sent as the text of its traceback."""
    _, found, message = traceback.rpartition(f"\n{__name__}.UserError: ")
    return message.strip() if found else None


def check_positive(name: str, value: object) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or value < 1:
        raise UserError(f"{name} must be a whole number above 0, got {value!r}.")
    return value


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Around code that does not know which file its input came from."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{source}: {error}") from None


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around the imports of an extra's libraries."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"This needs {error.name}, from mpp's extra {extra!r}. Install it: "
            f"pip install {EXTRAS[extra]}"
        ) from error


@contextmanager
def blaming_config(component: str) -> Iterator[None]:
    """Around code that only consumes a config's values: what it raises, a bad value caused."""
    try:
        yield
    except UserError:
        raise
    except (TypeError, ValueError, LookupError, AttributeError, AssertionError, ImportError) as e:
        raise UserError(
            f"Cannot set up {component} from its config. {type(e).__name__}: {e}\n"
            "Check its values. MPP_TRACEBACK=1 shows where this arose."
        ) from e
