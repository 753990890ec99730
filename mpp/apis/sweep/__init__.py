"""Experiments of many runs: planned in `plan`, run by `execute`, and told in `report`."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from filelock import FileLock, Timeout

from mpp.apis.sweep.execute import Executor, say
from mpp.apis.sweep.figures import draw_figures, find_figures
from mpp.apis.sweep.plan import Sweep
from mpp.apis.sweep.report import format_summary, write_report
from mpp.apis.sweep.results import choose_settings, collect_results
from mpp.apis.sweep.runs import Row
from mpp.datasets.folders.tree import check_outside
from mpp.engine.devices import pick_device
from mpp.errors import UserError
from mpp.io.atomic import write_json
from mpp.io.outputs import check_apart, check_writable

__all__ = ["Sweep", "format_summary", "run_sweeps"]


def run_sweeps(sweeps: Sequence[Sweep], work_dir: Path) -> dict:
    """Do the runs that `work_dir` lacks, write the report there, and return `results.json`.

    The sweeps share equal runs and a report, and the first's options and processes.
    """
    first = sweeps[0]
    name = first.options.get("device", first.shared_options.get("device"))
    pick_device(name, local_rank=first.processes - 1 if first.processes > 1 else None)
    reports = [work_dir / "results.json", work_dir / "report.md"]
    given = (path for each in sweeps for path in (*each.configs, *each.finetune, each.init) if path)
    check_apart(map(Path, given), *reports)
    check_writable(*reports)
    grids = [(sweep, sweep.search_rows()) for sweep in sweeps if sweep.grid]
    searches = list(chain(*(rows for _, rows in grids)))
    finals = [row for sweep in sweeps if not sweep.grid for row in sweep.test_rows()]
    runs = [step for row in searches + finals for run in row.runs for step in (run.parent, run)]
    for root in {each.path for run in runs if run for each in run.inputs if each.is_data}:
        check_outside(work_dir, Path(root))  # or each run would make the others stale
    work_dir.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(work_dir / ".sweep.lock", timeout=0).acquire()
    except Timeout:
        raise UserError(f"Another sweep is using {work_dir}. Pass another --work-dir.") from None
    with lock:
        executor = Executor(work_dir, first.processes)
        for sweep, rows in grids:
            if executor.waiting(rows):
                _rehearse_finals(sweep, rows, work_dir)
        for earlier in *reports, *find_figures(work_dir):  # would pass for this one's, if it stops
            earlier.unlink(missing_ok=True)
        executor.complete(finals + searches)
        for sweep, rows in grids:
            executor.complete(chosen := sweep.test_rows(choose_settings(rows, executor)))
            finals += chosen
        results = collect_results(first, searches + finals, executor)
        write_json(work_dir / "results.json", results)
        write_report(work_dir, results, [])  # the numbers are safe before the slow pictures
        say(f"The scores are in {work_dir / 'report.md'}. Drawing its pictures.")
        write_report(work_dir, results, draw_figures(searches, finals, executor, pick_device(name)))
    return results


def _rehearse_finals(sweep: Sweep, searches: list[Row], work_dir: Path) -> None:
    """A search never opens the test split, so what would stop its choice's test is sought first."""
    rows = sweep.test_rows({(row.source, row.config): row.setting for row in reversed(searches)})
    executor = Executor(work_dir, sweep.processes)
    executor.rehearse([row.runs[0] for row in rows])
    for title, message in executor.errors.values():
        raise UserError(f"The grid's choice could not be tested. {title}: {message}")
