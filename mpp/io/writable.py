"""Finding out before long work that its result could not be saved."""

import os
from pathlib import Path
from tempfile import TemporaryFile

from mpp.errors import UserError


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
