"""Doing a sweep's runs, each once, and keeping track of how they ended."""

import json
import sys
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

from mmengine.config import Config

from mpp.apis.sweep.runs import Row, Run
from mpp.apis.sweep.worker import RESULT, attempt, rehearse, train_and_test


class Executor:
    """Each run has a folder under `runs/`, and is finished once that holds its result."""

    def __init__(self, work_dir: Path, processes: int) -> None:
        self.work_dir, self.processes = work_dir, processes
        self.errors: dict[str, tuple[str, str]] = {}  # by key: the run's title, and the message

    def folder(self, run: Run) -> Path:
        runs = self.work_dir / "runs"
        return next(runs.glob(f"*-{run.key}"), runs / f"{run.title}-{run.key}")

    def result(self, run: Run) -> dict | None:
        path = self.folder(run) / RESULT
        return json.loads(path.read_bytes()) if path.exists() else None

    def weights(self, run: Run) -> Path:
        return self.folder(run) / (self.result(run) or {})["weights"]

    def complete(self, rows: Sequence[Row]) -> None:
        wanted = [step for row in rows for run in row.runs for step in (run.parent, run) if step]
        runs: dict[str, Run] = {}
        for run in wanted:
            runs.setdefault(run.key, run)
        waiting = [run for run in runs.values() if self.result(run) is None]
        _say(f"{len(runs)} runs, of which {len(runs) - len(waiting)} are finished.")
        self._rehearse(waiting)
        for place, run in enumerate(waiting, 1):
            followers = [other for other in waiting if other.parent and other.parent.key == run.key]
            if run.key in self.errors or (
                followers and all(f.key in self.errors for f in followers)
            ):
                continue
            if run.parent and run.parent.key in self.errors:
                self._fail(run, f"Its pretraining, {run.parent.title}, failed.")
                continue
            _say(f"Run {place} of {len(waiting)}: {self.folder(run)}")
            cfg = _placed(run, self.folder(run))
            if run.parent:
                cfg.init_from = str(self.weights(run.parent).resolve())
            if error := attempt(train_and_test, cfg, self.processes):
                self._fail(run, error)

    def _rehearse(self, runs: Sequence[Run]) -> None:
        """Set up what follows pretraining, so that its mistakes show before hours have passed."""
        later = [run for run in runs if run.parent and self.result(run.parent) is None]
        kinds: dict[str, list[Run]] = {}
        for run in later:
            kinds.setdefault(run.recipe, []).append(run)
        for alike in kinds.values():
            with TemporaryDirectory() as scratch:
                error = attempt(rehearse, _placed(alike[0], Path(scratch)))
            if error:
                for run in alike:
                    self._fail(run, error)

    def _fail(self, run: Run, message: str) -> None:
        self.errors[run.key] = run.title, message
        _say(f"{run.title} failed: {message}")


def _placed(run: Run, folder: Path) -> Config:
    cfg = deepcopy(run.cfg)
    cfg.merge_from_dict({"work_dir": str(folder), "resume": "auto"})
    return cfg


def _say(text: str) -> None:
    print(f"mpp sweep: {text}", file=sys.stderr, flush=True)
