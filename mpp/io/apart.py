"""No output replaces an input."""

import os
from collections.abc import Hashable, Iterable
from pathlib import Path

from mpp.errors import UserError


def check_apart(inputs: Iterable[Path], *outputs: Path) -> None:
    """Refuses an output that is an input or an earlier output, by any link or spelling."""
    taken = {_identity(file): f"the input {file}" for file in inputs}
    for output in outputs:
        if other := taken.get(key := _identity(output)):
            raise UserError(f"{output} would replace {other}. Choose another name for the output.")
        taken[key] = f"another output, {output}"


def _identity(path: Path) -> Hashable:
    real = Path(os.path.realpath(path))  # new/../a is a, once the writer has made the folder
    try:
        status = real.stat()
    except OSError:
        return str(real).casefold()  # some file systems ignore case
    return status.st_dev, status.st_ino or real  # some number no files
