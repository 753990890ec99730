"""The papers' experiments, from the zoo's index: their sweeps, and the figures that they report."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from addict import Dict
from mmengine.config import Config

from mpp.apis.configs import load_config
from mpp.apis.sweep.plan import Sweep
from mpp.apis.sweep.runs import Row
from mpp.engine.weights.checkpoints import read_checkpoint
from mpp.errors import UserError, unknown
from mpp.zoo.commands import experiment_command
from mpp.zoo.entries import Entry, read_part


def select_experiments(patterns: Sequence[str]) -> list[Entry]:
    """Those that a shell-style pattern names, or all. Pretraining is part of what follows it."""
    entries = read_part("papers")
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in entries):
            raise unknown("experiment", pattern, entries)
    named = [e for name, e in entries.items() if any(fnmatchcase(name, p) for p in patterns or "*")]
    if not (scored := [entry for entry in named if entry["task"] != "pretraining"]):
        raise UserError(
            f"{named[0]['name']} is run by the rows that start from it. To pretrain alone: "
            + experiment_command(named[0])
        )
    return scored


def experiment_sweep(entry: Entry, **shared: Any) -> Sweep:
    """The sweep of `experiment_command`."""
    options = entry.get("sweep", {}) | shared
    if start := entry.get("start"):
        return Sweep([start], finetune=[entry["config"]], scratch=False, **options)
    return Sweep([entry["config"]], **options)


def paper_figure(row: Row) -> str | None:
    """The main score of the papers' experiment with this row's task and pretraining method."""
    if row.split != "test":
        return None
    entries = read_part("papers").values()
    ablations = {e["start"]: e for e in entries if "/ablations/" in (e.get("start") or "")}
    if ablation := ablations.get(row.start):
        return _cite(ablation, "" if row.config == ablation["config"] else ", ModelNet40")
    of_task = [entry for entry in entries if entry["config"] == row.config]
    method = _method(row) if of_task else None
    alike = (entry for entry in of_task if _config_method(entry.get("start")) == method)
    return next(filter(None, map(_cite, alike)), None)


def _cite(entry: Entry, remark: str = "") -> str | None:
    if figures := entry.get("paper"):
        whose = "Point-MAE in " * (_config_method(entry.get("start")) == "PointMAE")
        source = f"{whose}{entry['source']}{remark}"
    elif released := read_part("published").get(entry.get("released", "")):
        figures, source = released.get("reported"), f"{released['collection']}'s released weights"
    return f"{next(iter(figures.values()))} ({source})" if figures else None


def _method(row: Row) -> str | None:
    """The type of the model that the row starts from."""
    if not row.pretrained:
        return None
    run = row.runs[0]
    return _type(
        run.parent.cfg if run.parent else Dict(read_checkpoint(run.cfg.init_from)).meta.cfg
    )


@cache
def _config_method(config: str | None) -> str | None:
    return config and _type(load_config(config))


def _type(cfg: Config | Dict) -> str:
    return str(cfg.model.type).removeprefix("mpp.")
