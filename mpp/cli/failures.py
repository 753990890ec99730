"""Commands on many files, where one bad file does not stop the rest."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from mpp.errors import UserError
from mpp.io.printing import printable_lines


def describe(error: Exception) -> str:
    """What a terminal shows. A file's name in it stays text."""
    return f"mpp: error: {printable_lines(str(error))}"


class Failures:
    """Reports each failure as it comes. Leaving `with Failures()` after any exits with status 1."""

    def __init__(self) -> None:
        self.count = 0

    def __enter__(self) -> "Failures":
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if self.count and kind is None:
            sys.exit(1)

    def find_files(self, arguments: Sequence[str]) -> list[Path]:
        """A folder or a glob without clouds fails alone, unless nothing else is found."""
        from mpp.io.finding import find_files

        found: list[Path] = []
        for argument in arguments:
            with self.noting() if len(arguments) > 1 else nullcontext():
                found += find_files([argument])
        if not found:
            raise UserError("There is no file to work on.")
        return find_files(found)  # each once

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Around the work on one file."""
        try:
            yield
        except BrokenPipeError:  # nobody reads the results: no file is to blame
            raise
        except (UserError, OSError) as error:
            self.note(error)

    def note(self, error: Exception) -> None:
        from tqdm import tqdm  # writes above a progress bar

        if os.environ.get("MPP_TRACEBACK"):
            raise error
        self.count += 1
        tqdm.write(describe(error), file=sys.stderr)
