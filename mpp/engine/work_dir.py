"""A work folder belongs to one run."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from mmengine.dist import is_main_process

from mpp.errors import UserError
from mpp.io.atomic import atomic_write

_POINTER = "last_checkpoint"


def find_checkpoints(work_dir: Path) -> list[Path]:
    """The checkpoints that a run can resume from."""
    return [p for p in work_dir.glob("*.pth") if re.fullmatch(r"(epoch|iter)_\d+", p.stem)]


def mark_latest(path: Path) -> None:
    with atomic_write(path.with_name(_POINTER)) as file:
        file.write(bytes(path))


def find_latest(work_dir: Path) -> Path | None:
    """The marked checkpoint, found by name so that a folder can move; or else the newest."""
    pointer = work_dir / _POINTER
    marked = Path(pointer.read_text("utf-8").strip()).name if pointer.exists() else None
    found = find_checkpoints(work_dir)
    return max(found, key=lambda path: (path.name == marked, path.stat().st_mtime), default=None)


def find_reported(work_dir: Path) -> Path:
    """A finished run's model: the best on the validation cut if it kept one, or else the last."""
    found = next(work_dir.glob("best_*.pth"), None) or find_latest(work_dir)
    if found is None:
        raise UserError(f"{work_dir} holds no checkpoint. Is it the work folder of a finished run?")
    return found


@contextmanager
def claim(work_dir: Path, resume: bool | str | Path) -> Iterator[Path | None]:
    """Keep other runs out of the folder, and give the checkpoint to resume from, if any.

    `resume` is a file, or True for the folder's latest. Only that one may be continued in place,
    since a run from anywhere else would write over checkpoints.
    """
    with ExitStack() as held:
        try:
            if is_main_process():
                held.enter_context(FileLock(work_dir / ".lock", timeout=0))
        except Timeout:
            raise UserError(f"Another run is using {work_dir}. Pass another --work-dir.") from None
        latest = find_latest(work_dir)
        source = latest if resume is True else Path(resume) if resume else None
        if latest and not (source and source.resolve() == latest.resolve()):
            raise UserError(
                f"{work_dir} holds an earlier run, up to {latest.name}. Continue it with a bare "
                "--resume, or pass another --work-dir."
            )
        yield source
