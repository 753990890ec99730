"""Outputs: none replaces an input, and one that cannot be saved is found before long work."""

import os
from collections.abc import Hashable, Iterable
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


def _identity(path: Path) -> Hashable:
    real = Path(os.path.realpath(path))  # new/../a is a, once the writer has made the folder
    try:
        status = real.stat()
    except OSError:
        return str(real).casefold()  # some file systems ignore case
    return status.st_dev, status.st_ino or real  # some number no files
