"""Batch statistics that belong to the final weights."""

from typing import Any

import numpy as np
from mmengine.hooks import Hook

from mpp.engine.data.loaders import Request
from mpp.engine.distributed import share_buffers
from mpp.engine.features import measure_norms
from mpp.errors import check_positive
from mpp.registry import HOOKS
from mpp.seeding import Stream, derive_seed


@HOOKS.register_module()
class SettleNormsHook(Hook):
    """Measures the batch norms' statistics anew on training data, where validation is due.

    In a short run their running averages lag behind the weights, which can halve a score.

    Args:
        batches: How many to measure on.
    """

    def __init__(self, batches: int = 8) -> None:
        self.batches = check_positive("SettleNormsHook's batches", batches)

    def after_train_epoch(self, runner: Any) -> None:
        due = self.every_n_epochs(runner, runner.train_loop.val_interval)
        if not (due or self.is_last_train_epoch(runner)):
            return
        reader, size = runner.train_dataloader.dataset, runner.train_dataloader.sampler.total_batch
        order = np.random.RandomState(0).permutation(len(reader))
        requests = (
            Request(
                rows[runner.rank :: runner.world_size].tolist(),
                derive_seed(Stream.EVALUATION, place, runner.rank),
            )
            for place, rows in enumerate(np.resize(order, (self.batches, size)))
        )
        model = runner.bare_model.eval()
        measure_norms(model, (reader[request] for request in requests), lambda b: model(**b))
        share_buffers(model.train())
