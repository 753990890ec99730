"""Outputs that would replace an input, or that cannot be saved."""

import errno
import os
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from mpp.errors import UserError


def check_apart(inputs: Iterable[Path], *outputs: Path) -> None:
    """Refuses an output that is an input or an earlier output, by any link or spelling."""
    taken = {_identity(file): f"the input {file}" for file in inputs}
    for output in outputs:
        if other := taken.get(key := _identity(output)):
            raise UserError(f"{output} would replace {other}. Choose another name for the output.")
        taken[key] = f"another output, {output}"


def check_writable(*outputs: Path) -> None:
    """Leaves nothing behind. Missing folders are the writer's to make."""
    for output in outputs:
        if output.is_dir():
            raise UserError(f"Cannot write {output}: it is a folder. Choose another name.")
    for output in {output.parent: output for output in outputs}.values():
        nearest = next(filter(os.path.lexists, output.absolute().parents))
        try:
            TemporaryFile(dir=nearest).close()  # permissions alone say nothing of a read-only disk
        except OSError as error:
            raise UserError(
                f"Cannot write {output} in {nearest}: {error.strerror}. Choose another place."
            ) from error


@contextmanager
def blaming_disk(action: str, remedy: str, only_full: bool = False) -> Iterator[None]:
    """Around writing. `only_full` is for code that can also fail for other reasons."""
    try:
        yield
    except OSError as error:
        if only_full and error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        other = f" ({error.filename})" if str(error.filename or "") not in action else ""
        raise UserError(f"Cannot {action}: {error.strerror or error}{other}. {remedy}") from error


def _identity(path: Path) -> Hashable:
    real = Path(os.path.realpath(path))  # new/../a is a, once the writer has made the folder
    try:
        status = real.stat()
    except OSError:
        return str(real).casefold()  # some file systems ignore case
    return status.st_dev, status.st_ino or real  # some number no files
