"""Validating one sample before the first step, where a mistake costs nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from logging import Logger
from typing import Any

import torch
from mmengine.hooks import Hook
from mmengine.utils import apply_to

from mpp.engine.weights.classes import CLASS_KEYS
from mpp.errors import blaming_config, naming, unknown
from mpp.registry import is_ours


class RehearsalHook(Hook):
    """Refuses validation data or metrics that do not suit the model, and a misspelt `save_best`."""

    priority = "HIGHEST"

    def before_train(self, runner: Any) -> None:
        if runner.val_loop is None:
            return
        reader, metrics = runner.val_dataloader.dataset, runner.val_evaluator.metrics
        batch = reader.read_spread(1)
        with torch.no_grad(), naming("val_dataloader"):
            outputs = runner.bare_model.eval().val_step(batch)
        runner.bare_model.train()
        # Someone else's metric may write files, or need more than one sample.
        ours = [metric for metric in metrics if is_ours(type(metric))]
        with _silenced(runner.logger):
            scores = [name for metric in ours for name in _score_names(metric, batch, outputs)]
        if len(ours) == len(metrics):
            for hook in runner.hooks:
                _check_score(getattr(hook, "save_best", None), scores, reader.metainfo)


def _score_names(metric: Any, batch: dict, outputs: list[dict]) -> list[str]:
    with blaming_config(f"val_evaluator's {type(metric).__name__} for this model"):
        trial = deepcopy(metric)
        trial.process(batch, apply_to(outputs, torch.is_tensor, torch.Tensor.cpu))
        names = trial.compute_metrics(trial.results)
    return [f"{metric.prefix}/{name}" if metric.prefix else name for name in names]


def _check_score(wanted: object, scores: list[str], metainfo: dict) -> None:
    """One sample has the scores of some classes only, so any class's may be wanted."""
    lists = (metainfo.get(key) or () for key in CLASS_KEYS)
    endings = tuple(f"_{name}" for names in lists for name in names)
    if isinstance(wanted, str) and wanted not in scores and not wanted.endswith(endings):
        raise unknown("score for save_best", wanted, scores)


@contextmanager
def _silenced(logger: Logger) -> Iterator[None]:
    was, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was
