"""Experiments of many runs: planned in `plan`, run by `execute`, and told in `report`."""

from pathlib import Path

from filelock import FileLock, Timeout

from mpp.apis.sweep.execute import Executor, say
from mpp.apis.sweep.figures import draw_figures
from mpp.apis.sweep.plan import Sweep
from mpp.apis.sweep.report import format_summary, write_report
from mpp.apis.sweep.results import choose_settings, collect_results
from mpp.apis.sweep.runs import Row
from mpp.engine.devices import pick_device
from mpp.errors import UserError
from mpp.io.atomic import write_json

__all__ = ["Sweep", "format_summary", "run_sweep"]


def run_sweep(sweep: Sweep, work_dir: Path) -> dict:
    """Do the runs that `work_dir` lacks, write the report there, and return `results.json`."""
    name = sweep.options.get("device", sweep.shared_options.get("device"))
    pick_device(name, local_rank=sweep.processes - 1 if sweep.processes > 1 else None)
    searches, finals = sweep.search_rows(), [] if sweep.grid else sweep.test_rows()
    work_dir.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(work_dir / ".sweep.lock", timeout=0).acquire()
    except Timeout:
        raise UserError(f"Another sweep is using {work_dir}. Pass another --work-dir.") from None
    with lock:
        executor = Executor(work_dir, sweep.processes)
        if sweep.grid:
            if executor.waiting(searches):
                _rehearse_finals(sweep, searches, work_dir)
            executor.complete(searches)
            finals = sweep.test_rows(choose_settings(searches, executor))
        executor.complete(finals)
        results = collect_results(sweep, searches + finals, executor)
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
