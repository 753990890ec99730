"""Doing a sweep's runs, each once, and keeping track of how they ended."""

import json
import sys
from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from mmengine.config import Config

from mpp.apis.sweep.runs import Row, Run
from mpp.apis.sweep.worker import attempt, rehearse, train_and_test
from mpp.io.atomic import write_text
from mpp.io.printing import printable_lines


class Executor:
    """Each run has a folder under `runs/`, and is finished once that holds its result."""

    def __init__(self, work_dir: Path, processes: int) -> None:
        self.work_dir, self.processes = work_dir, processes
        self.errors: dict[str, tuple[str, str]] = {}  # result key -> title, message

    def folder(self, run: Run) -> Path:
        runs, keys = self.work_dir / "runs", run.key + run.data_key
        found = next(runs.glob(f"*-{keys}"), None) or self._adopt(run)
        return found or runs / f"{run.title}-{keys}"

    def result(self, run: Run) -> dict | None:
        path = self._result_file(run)
        return json.loads(path.read_bytes()) if path.exists() else None

    def weights(self, run: Run) -> Path:
        return self.folder(run) / (self.result(run) or {})["weights"]

    def waiting(self, rows: Sequence[Row]) -> list[Run]:
        """The rows' unfinished runs, each once, and each after its pretraining."""
        runs: dict[str, Run] = {}
        for run in (run for row in rows for run in row.runs):
            for step in filter(None, (run.parent, run)):
                runs.setdefault(step.result_key, step)
        return [run for run in runs.values() if self.result(run) is None]

    def complete(self, rows: Sequence[Row]) -> None:
        waiting = self.waiting(rows)
        say(f"Runs left to do: {len(waiting)}.")
        self.rehearse([run for run in waiting if run.parent and self.result(run.parent) is None])
        for place, run in enumerate(waiting, 1):
            heirs = [other for other in waiting if other.parent and other.parent.key == run.key]
            if self._failed(run) or (heirs and all(map(self._failed, heirs))):
                continue
            if run.parent and self._failed(run.parent):
                self._fail(run, f"Its pretraining, {run.parent.title}, failed.")
                continue
            if changed := [
                each.path for each, known in run.inputs.items() if each.digest() != known
            ]:
                self._fail(run, f"{changed[0]} has changed since the sweep began.")
                continue
            folder = self.folder(run)
            say(f"Run {place} of {len(waiting)}: {folder}")
            if not folder.exists() and any(self.work_dir.glob(f"runs/*-{run.key}*")):
                say("Its data has changed since it last ran, so it starts afresh.")
            cfg = _placed(run, folder)
            if run.parent:
                cfg.init_from = str(self.weights(run.parent))
            job = partial(train_and_test, result_file=self._result_file(run))
            if error := attempt(job, cfg, run.most_processes(self.processes)):
                self._fail(run, error)

    def rehearse(self, runs: Sequence[Run]) -> None:
        """Set up runs that must wait for others, so that mistakes show before hours have passed."""
        errors: dict[str, str | None] = {}
        for run in runs:
            if run.recipe not in errors:
                with TemporaryDirectory() as scratch:
                    errors[run.recipe] = attempt(rehearse, _placed(run, Path(scratch)))
            if error := errors[run.recipe]:
                self._fail(run, error)

    def _adopt(self, run: Run) -> Path | None:
        """mpp 0.1.0 named no data. Its folder belongs to the data that it is first found with."""
        for folder in self.work_dir.glob(f"runs/*-{run.key}"):
            if not (note := folder / ".data_key").exists():
                write_text(note, run.data_key)
            if note.read_text() == run.data_key:
                return folder
        return None

    def _result_file(self, run: Run) -> Path:
        return self.folder(run) / f"result-{run.result_key}.json"

    def _failed(self, run: Run) -> bool:
        return run.result_key in self.errors

    def _fail(self, run: Run, message: str) -> None:
        self.errors[run.result_key] = run.title, message
        say(f"{run.title} failed: {message}")


def _placed(run: Run, folder: Path) -> Config:
    cfg = deepcopy(run.cfg)
    cfg.merge_from_dict({"work_dir": str(folder), "resume": "auto"})
    return cfg


def say(text: str) -> None:
    print("mpp sweep:", printable_lines(text), file=sys.stderr, flush=True)
