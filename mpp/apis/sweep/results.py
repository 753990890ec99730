"""From finished runs to the numbers of `results.json`."""

from collections.abc import Container, Sequence
from statistics import fmean, stdev

from mpp.apis.sweep.execute import Executor
from mpp.apis.sweep.paper import paper_figure
from mpp.apis.sweep.plan import Setting, Sweep
from mpp.apis.sweep.runs import Row, Run
from mpp.engine.weights.checkpoints import as_plain
from mpp.errors import UserError

FORMAT_VERSION = 1
# Each task's main score, by which a grid chooses, and its title.
SCORES = {
    "accuracy/top1": "Accuracy",
    "parts/miou_instance": "Instance mIoU",
    "scenes/miou": "mIoU",
    "detection/ap25": "AP25",
}


def main_score(names: Container[str]) -> str | None:
    return next((score for score in SCORES if score in names), None)


def row_scores(row: Row, executor: Executor) -> dict[str, list[float]]:
    """Each score of each run. Nothing unless all are finished: a subset's mean would mislead."""
    metrics = [_metrics(run, executor) for run in row.runs]
    if not all(metrics):
        return {}
    return {name: [each[name] for each in metrics] for name in metrics[0]}


def choose_settings(rows: Sequence[Row], executor: Executor) -> dict[tuple[str, str], Setting]:
    """For each (listed config, task) whose search is whole, its best setting on the cut."""
    chosen = {}
    for group in dict.fromkeys((row.source, row.config) for row in rows):
        rivals = [row for row in rows if (row.source, row.config) == group]
        scores = [row_scores(row, executor) for row in rivals]
        if not all(scores):
            continue
        if not (score := main_score(scores[0])):
            raise UserError(f"--grid chooses by {' or '.join(SCORES)}, and {group[1]} has none.")
        means = [fmean(each[score]) for each in scores]
        chosen[group] = rivals[means.index(max(means))].setting
    return chosen


def collect_results(sweep: Sweep, rows: Sequence[Row], executor: Executor) -> dict:
    results = {
        "format_version": FORMAT_VERSION,
        "options": {**sweep.shared_options, **sweep.options},
        "rows": [_describe_row(row, executor) for row in rows],
        "failures": [{"run": run, "error": error} for run, error in executor.errors.values()],
    }
    return as_plain(results)


def _metrics(run: Run, executor: Executor) -> dict[str, float]:
    """A run's scores, and its pretraining's."""
    if not (result := executor.result(run)):
        return {}
    return result["metrics"] | (_metrics(run.parent, executor) if run.parent else {})


def _describe_row(row: Row, executor: Executor) -> dict:
    scores = row_scores(row, executor)
    return {
        "config": row.config,
        "start": row.start,
        "setting": row.setting,
        "split": row.split,
        "mean": {name: fmean(values) for name, values in scores.items()},
        "std": {name: stdev(values) for name, values in scores.items() if len(values) > 1},
        "paper": paper_figure(row),
        "runs": [_describe_run(run, executor) for run in row.runs],
    }


def _describe_run(run: Run, executor: Executor) -> dict:
    result, inherited = executor.result(run) or {}, run.cfg.get("inherited_backbone")
    return {
        "config": run.config,
        "seed": run.seed,
        "fold": run.fold,
        "folder": executor.folder(run).relative_to(executor.work_dir).as_posix(),
        "finished": bool(result),
        "metrics": _metrics(run, executor),
        **{key: result.get(key) for key in ("weights", "data", "caveats")},
        # Only the results of 0.1.0 lack their version.
        "mpp_version": result.get("mpp_version", "0.1.0") if result else None,
        "inherited": inherited if isinstance(inherited, str) else None,
        "pretraining": _describe_run(run.parent, executor) if run.parent else None,
    }
