"""A work folder belongs to one run."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from mmengine.dist import all_gather_object, is_main_process

from mpp.errors import UserError
from mpp.io.atomic import remove_partials, sync_folder, write_bytes, write_text

_POINTER = "last_checkpoint"
_CONFIG_TITLE = "# The config as it ran. A later run in this folder replaces it.\n"


def find_checkpoints(work_dir: Path) -> list[Path]:
    """The checkpoints that a run can resume from."""
    return [p for p in work_dir.glob("*.pth") if re.fullmatch(r"(epoch|iter)_\d+", p.stem)]


def find_best(work_dir: Path, stem: str = "best_*") -> list[Path]:
    """The best on the validation cut comes last. Others are those that a kill left unpruned."""
    found = work_dir.glob(f"{stem}_epoch_[0-9]*.pth")
    return sorted(found, key=lambda path: (len(path.name), path.name))


def mark_latest(path: Path) -> None:
    """After this, not even a power cut needs an older checkpoint."""
    write_bytes(path.with_name(_POINTER), bytes(path))
    sync_folder(path.parent)


def find_latest(work_dir: Path) -> Path | None:
    """The marked checkpoint, found by name so that a folder can move; or else the newest."""
    pointer = work_dir / _POINTER
    marked = Path(pointer.read_text("utf-8").strip()).name if pointer.exists() else None
    found = find_checkpoints(work_dir)
    return max(found, key=lambda path: (path.name == marked, path.stat().st_mtime), default=None)


def find_reported(work_dir: Path) -> Path:
    """A finished run's model: the best on the validation cut if it kept one, or else the last."""
    found = next(reversed(find_best(work_dir)), None) or find_latest(work_dir)
    if found is None:
        raise UserError(f"{work_dir} holds no checkpoint. Is it the work folder of a finished run?")
    return found


def record_config(path: Path, text: str) -> bool:
    """Only an earlier record is replaced: any other file may be a config of the user's."""
    if free := not path.exists() or path.read_bytes().startswith(_CONFIG_TITLE.encode()):
        write_text(path, _CONFIG_TITLE + text)
    return free


@contextmanager
def blaming_disk(work_dir: Path) -> Iterator[None]:
    """Logs and pictures are written by libraries, whose errors name no file."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise UserError(
            f"Cannot write to {error.filename or work_dir}: {error.strerror}. Saved checkpoints "
            "are untouched. Make room, and go on with --resume."
        ) from error


@contextmanager
def claim(work_dir: Path, resume: bool | str | Path) -> Iterator[Path | None]:
    """Keep other runs out of the folder, and give the checkpoint to resume from, if any.

    `resume` is a file, or True for the folder's latest. Only that one may be continued in place,
    since a run from anywhere else would write over checkpoints. A run that torchrun has restarted
    goes on from its own latest.
    """
    with ExitStack() as held:
        try:
            if is_main_process():
                held.enter_context(FileLock(work_dir / ".lock", timeout=0))
        except Timeout:
            raise UserError(f"Another run is using {work_dir}. Pass another --work-dir.") from None
        latest, launch, owner = find_latest(work_dir), _name_launch(), work_dir / ".launch"
        if all_gather_object(bool(latest and owner.exists() and owner.read_bytes() == launch))[0]:
            resume = True
        source = latest if resume is True else Path(resume) if resume else None
        if latest and not (source and source.resolve() == latest.resolve()):
            raise UserError(
                f"{work_dir} holds an earlier run, up to {latest.name}. Continue it with a bare "
                "--resume, or pass another --work-dir."
            )
        if is_main_process():
            remove_partials(work_dir, "*.pth")
            if launch:
                write_bytes(owner, launch)
        yield source


def _name_launch() -> bytes | None:
    """torchrun makes a new folder for each launch, with `attempt_N/RANK/error.json` in it."""
    report = os.environ.get("TORCHELASTIC_ERROR_FILE")
    return bytes(Path(report).parent.parent.parent) if report else None
