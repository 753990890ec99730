"""A sweep's pictures: the scores, and Point-MPP's Figs. 8 to 10."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch

from mpp.apis.models import stored_model
from mpp.apis.sweep.execute import Executor
from mpp.apis.sweep.report import format_setting
from mpp.apis.sweep.results import SCORES, main_score, row_scores
from mpp.apis.sweep.runs import Row, Run
from mpp.engine.features import extract_features
from mpp.engine.runner import Runner
from mpp.evaluation.probes import map_features
from mpp.io.atomic import atomic_write
from mpp.visualization import draw_curves, draw_maps, draw_scores, draw_search, save_picture
from mpp.visualization.charts import Series

Picture = tuple[str, np.ndarray]  # with its heading


def find_figures(work_dir: Path) -> list[Path]:
    """Those that an earlier sweep drew."""
    ours = re.compile(r"(scores|grid|curves|tsne)_\d+\.png")
    return [path for path in work_dir.glob("figures/*") if ours.fullmatch(path.name)]


def draw_figures(
    searches: Sequence[Row], finals: Sequence[Row], executor: Executor, device: torch.device
) -> list[tuple[str, str]]:
    """Draw the finished rows into `figures/`. Returns each picture's heading and file."""

    def scored_by(score: str, rows: Sequence[Row]) -> list[Row]:
        return [row for row in rows if main_score(row_scores(row, executor)) == score]

    def of_each_score(draw: Callable[..., Iterator[Picture]], rows: Sequence[Row]) -> Iterator:
        return chain(*(draw(scored_by(score, rows), score, executor) for score in SCORES))

    pictures = {
        "scores": of_each_score(_scores, finals),
        "grid": of_each_score(_searches, searches),
        "curves": of_each_score(_curves, finals),
        "tsne": _maps(scored_by("accuracy/top1", finals), executor, device),
    }
    drawn = []
    for kind, of_its_kind in pictures.items():
        for number, (heading, picture) in enumerate(of_its_kind, 1):
            drawn.append((heading, f"figures/{kind}_{number}.png"))
            save_picture(picture, executor.work_dir / drawn[-1][1])
    return drawn


def _values(row: Row, score: str, executor: Executor) -> np.ndarray:
    return np.array(row_scores(row, executor)[score])


def _label(row: Row, among: Sequence[Row], setting: dict | None = None) -> str:
    task = f"{row.config} from " if len({other.config for other in among}) > 1 else ""
    start = re.sub(r".+[/\\](.+[/\\].+\.pth)$", r"\1", row.start)  # a file's own folder is enough
    return f"{task}{start} {format_setting(row.setting if setting is None else setting)}".strip()


def _scores(rows: Sequence[Row], score: str, executor: Executor) -> Iterator[Picture]:
    if rows:
        scores = {_label(row, rows): _values(row, score, executor) for row in rows}
        yield SCORES[score], draw_scores(scores, f"{SCORES[score]} (test), %")


def _searches(rows: Sequence[Row], score: str, executor: Executor) -> Iterator[Picture]:
    """A picture for each key of the grid, with a line for each setting of the others."""
    for key in rows[0].setting if rows else []:
        groups: dict[str, list[Row]] = {}
        for row in rows:
            others = {name: value for name, value in row.setting.items() if name != key}
            groups.setdefault(_label(row, rows, others), []).append(row)
        lines: dict[str, Series] = {
            name: (
                [row.setting[key] for row in line],
                np.stack([_values(row, score, executor) for row in line], 1),
            )
            for name, line in groups.items()
        }
        yield f"Search of {key}", draw_search(lines, key, f"{SCORES[score]} (val), %")


def _curves(rows: Sequence[Row], score: str, executor: Executor) -> Iterator[Picture]:
    for task in dict.fromkeys(row.config for row in rows):
        panels: dict[str, dict[str, Series]] = {}
        for row in (row for row in rows if row.config == task):
            paths = (executor.folder(run) / "history.json" for run in row.runs)
            histories = [json.loads(path.read_bytes()) for path in paths]
            split = (row.runs[0].cfg.get("val_dataloader") or {}).get("dataset", {}).get("split")
            titles = {"loss": "Training loss", score: f"{SCORES[score]} ({split}), %"}
            for key, title in titles.items():
                epochs = [e for e in histories[0] if all(key in h.get(e, {}) for h in histories)]
                if epochs:
                    values = np.array([[history[e][key] for e in epochs] for history in histories])
                    curve = list(map(int, epochs)), values
                    panels.setdefault(title, {})[_label(row, [])] = curve
        yield f"Learning curves of {task}", draw_curves(panels, baseline="scratch")


def _maps(rows: Sequence[Row], executor: Executor, device: torch.device) -> Iterator[Picture]:
    """Each row's first run: before fine-tuning, its baseline, and after."""
    baselines = {row.runs[0].recipe: row.runs[0] for row in rows if not row.pretrained}
    shown = {row.runs[0].recipe for row in rows if row.pretrained}
    for row in rows:
        run = row.runs[0]
        if not row.pretrained and run.recipe in shown:
            continue
        panels = {}
        if row.pretrained:
            start = executor.weights(run.parent) if run.parent else run.cfg.init_from
            panels["After pretraining"] = _map(run, start, "before", executor, device)
        if baseline := baselines.get(run.recipe):
            weights = executor.weights(baseline)
            panels["From scratch"] = _map(baseline, weights, "after", executor, device)
        if row.pretrained:
            panels["Fine-tuned"] = _map(run, executor.weights(run), "after", executor, device)
        places = {name: panel["places"] for name, panel in panels.items()}
        labels, classes = (next(iter(panels.values()))[key] for key in ("labels", "classes"))
        title = f"t-SNE of the test shapes: {row.config} from {_label(row, [])}"
        yield title, draw_maps(places, labels, classes.tolist(), title)


def _map(
    run: Run, weights: Path, moment: str, executor: Executor, device: torch.device
) -> dict[str, np.ndarray]:
    """The run's test shapes as `weights` sees them. Kept in its folder, for it takes a while."""
    path = executor.folder(run) / f"tsne_{moment}.npz"
    if not path.exists():
        loader = Runner.build_dataloader(run.cfg.test_dataloader)
        vectors, labels = extract_features(stored_model(weights).to(device), loader)
        classes = loader.dataset.metainfo["classes"]
        with atomic_write(path) as file:
            np.savez(file, places=map_features(vectors), labels=labels, classes=classes)
    with np.load(path) as stored:
        return dict(stored)
