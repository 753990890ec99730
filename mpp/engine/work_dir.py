"""A work folder belongs to one run."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout
from mmengine.config import Config
from mmengine.dist import is_main_process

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


def find_resumed(cfg: Config) -> str | Path | None:
    """The checkpoint that a run will go on from. One that torchrun restarts takes its latest.

    `resume` is a file, "auto" for the latest, or as in mmengine True: `load_from`, else the latest.
    """
    resume, work_dir = cfg.get("resume"), Path(cfg.work_dir)
    if resume is True:
        resume = cfg.get("load_from") or "auto"
    if resume == "auto":
        return find_latest(work_dir)
    restarted = cfg.get("train_cfg") and (mark := _launch_mark(work_dir)) and mark.exists()
    if restarted and (latest := find_latest(work_dir)):
        return latest
    return resume or None


@contextmanager
def offering_earlier(path: str | Path) -> Iterator[None]:
    """Around opening the checkpoint to resume from."""
    try:
        yield
    except UserError as error:
        found = find_checkpoints(Path(path).parent)
        if Path(path) not in found or len(found) == 1:
            raise
        raise UserError(f"{error} Or move it away: --resume then takes the one before.") from error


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
def claim(work_dir: Path, resumed: str | Path | None) -> Iterator[None]:
    """Keep other runs out of the folder.

    Only its latest checkpoint may be `resumed` in place, since a run from anywhere else would write
    over checkpoints.
    """
    with ExitStack() as held:
        try:
            if is_main_process():
                held.enter_context(FileLock(work_dir / ".lock", timeout=0))
        except Timeout:
            raise UserError(f"Another run is using {work_dir}. Pass another --work-dir.") from None
        latest = find_latest(work_dir)
        if latest and not (resumed and Path(resumed).resolve() == latest.resolve()):
            raise UserError(
                f"{work_dir} holds an earlier run, up to {latest.name}. Continue it with a bare "
                "--resume, or pass another --work-dir."
            )
        if not latest and (best := find_best(work_dir)):
            raise UserError(f"{best[-1]} is an earlier run's. Pass another --work-dir.")
        if is_main_process():
            remove_partials(work_dir, "*.pth")
        if mark := _launch_mark(work_dir):
            mark.touch()
        yield


def _launch_mark(work_dir: Path) -> Path | None:
    """Exists once this launch of torchrun has claimed `work_dir`.

    It lies in the new folder that torchrun makes for a launch, above `attempt_N/RANK/error.json`.
    """
    report = Path(os.environ.get("TORCHELASTIC_ERROR_FILE", ""))
    if not report.match("attempt_*/*/error.json"):
        return None
    return report.parents[2] / sha256(bytes(work_dir.resolve())).hexdigest()
