"""Commands on many files, where one bad file does not stop the rest."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from mpp.errors import UserError


class Failures:
    """Reports each failure as it comes. Leaving `with Failures()` after any exits with status 1."""

    def __init__(self) -> None:
        self.count = 0

    def __enter__(self) -> "Failures":
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if self.count and kind is None:
            sys.exit(1)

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
        tqdm.write(f"mpp: error: {error}", file=sys.stderr)
