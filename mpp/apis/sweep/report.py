"""`results.json` for people: `report.md`, and a summary for the terminal."""

import re
from collections.abc import Sequence
from pathlib import Path

import mpp
from mpp.apis.sweep.results import SCORES, main_score
from mpp.io import markdown
from mpp.io.atomic import write_text
from mpp.io.printing import printable

_COLUMNS = {
    **SCORES,
    "accuracy/top1_voted": "Voted",
    "accuracy/mean_class": "Class mean",
    "parts/miou_class": "Class mIoU",
    "scenes/macc": "mAcc",
    "scenes/oa": "OA",
    "detection/ap50": "AP50",
    "pretext/loss": "Pretraining loss",
}
# What precedes a class's name in its score's key, and that score's title.
_OF_CLASSES = {"/iou_": "IoU", "/ap25_": "AP25"}
_SECTIONS = {
    "val": (
        "Search, on the validation cut",
        "These runs train on the rest of the training split. Once all of a config's are finished, "
        "its best setting is trained on the whole, and tested.",
    ),
    "test": (
        "Scores on the test split",
        "The paper's figures are for its own model, data and recipe, whatever was run here.",
    ),
}


def format_setting(setting: dict) -> str:
    return " ".join(f"{key}={value}" for key, value in setting.items())


def format_summary(results: dict) -> str:
    lines = []
    for row in results["rows"]:
        name = f"{row['config']} from {row['start']} {format_setting(row['setting'])}".strip()
        shown = [key for key in row["mean"] if key.removesuffix("_voted") in SCORES] or row["mean"]
        scores = "".join(f"{key} {_score(row, key)}, " for key in shown)
        lines.append(f"{name}: {scores}{row['split']} split, runs: {_count(row)}")
    return "\n".join(map(printable, [*lines, *_data_notes(results)]))


def write_report(work_dir: Path, results: dict, pictures: Sequence[tuple[str, str]]) -> None:
    """`pictures` has each one's heading and file name."""
    parts = [
        "# Sweep",
        "Scores are in percent: the mean and the sample deviation over a row's seeds and "
        "folds. Each run counts with its last epoch, or with its best on the validation cut where "
        "its config keeps that. A row with a failed run has no mean.",
    ]
    if results["options"]:
        parts.append(f"Changed from the configs: {_text(format_setting(results['options']))}")
    for split, (heading, remark) in _SECTIONS.items():
        if rows := [row for row in results["rows"] if row["split"] == split]:
            parts += [f"## {heading}", _main_table(rows), remark]
    for task in dict.fromkeys(row["config"] for row in results["rows"]):
        rows = [r for r in results["rows"] if (r["config"], r["split"]) == (task, "test")]
        for mark, score in _OF_CLASSES.items():
            if titles := {k: k.partition(mark)[2] for r in rows for k in r["mean"] if mark in k}:
                parts += [f"## {score} of each class: {_text(task)}", _table(rows, titles, {})]
    lists = {
        "Failed runs": [f"{each['run']}: {each['error']}" for each in results["failures"]],
        "Data": _data_notes(results),
    }
    for heading, items in lists.items():
        if items:
            parts += [f"## {heading}", "\n".join(f"- {_text(item)}" for item in items)]
    for heading, name in pictures:
        parts += [f"## {_text(heading)}", f"![]({name})"]
    write_text(work_dir / "report.md", "\n\n".join(parts) + "\n")


def _text(name: str) -> str:
    return markdown.escape(printable(" ".join(name.split())))


def _main_table(rows: list[dict]) -> str:
    measured = list(dict.fromkeys(key for row in rows for key in row["mean"]))
    titles = {key: title for key, title in _COLUMNS.items() if key in measured}
    if not main_score(titles):
        titles = {key: key for key in measured}
    return _table(rows, titles, {"The paper's score": [row["paper"] or "" for row in rows]})


def _table(rows: list[dict], titles: dict[str, str], extra: dict[str, list[str]]) -> str:
    columns = {
        "Task": [row["config"] for row in rows],
        "Start": [row["start"] for row in rows],
        "Setting": [format_setting(row["setting"]) for row in rows],
        "Runs": [_count(row) for row in rows],
        **{title: [_score(row, key) for row in rows] for key, title in titles.items()},
        **extra,
    }
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    lines = zip(*columns.values(), strict=True)
    return markdown.table([*map(_text, columns)], (map(_text, line) for line in lines))


def _score(row: dict, key: str) -> str:
    digits = 2 if key.startswith(("accuracy", "parts", "scenes", "detection")) else 4
    return " ± ".join(f"{row[k][key]:.{digits}f}" for k in ("mean", "std") if key in row[k])


def _count(row: dict) -> str:
    finished, total = sum(run["finished"] for run in row["runs"]), len(row["runs"])
    return str(total) if finished == total else f"{finished} of {total} finished"


def _data_notes(results: dict) -> list[str]:
    """What the runs saw, with the configs that saw the same on one line."""
    runs = [run for row in results["rows"] for run in row["runs"]]
    notes: dict[str, dict[str, None]] = {}
    for run in [*filter(None, (run["pretraining"] for run in runs)), *runs]:
        if run["finished"]:
            data = "trained on {trained}; scored on {scored}.".format(**run["data"])
            remarks = [re.sub(r"fold \d+", "folds", data), *run["caveats"], run["inherited"]]
            if (version := run["mpp_version"]) != mpp.__version__:
                remarks.append(
                    f"Kept from mpp {version}, and this is {mpp.__version__}: to run them again, "
                    "pass another --work-dir."
                )
            note = " ".join(filter(None, remarks))
            notes.setdefault(note, {})[run["config"]] = None
    return [f"{', '.join(configs)}: {note}" for note, configs in notes.items()]
