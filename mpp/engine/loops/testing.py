"""The test loops: at a chosen precision, on disturbed shapes, and with votes."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.runner import TestLoop as BaseTestLoop
from mmengine.utils import apply_to
from torch import nn

from mpp.engine.optim.precision import autocast, resolve_precision
from mpp.errors import UserError, check_positive
from mpp.models.layers.precision import widen
from mpp.registry import LOOPS, TRANSFORMS
from mpp.seeding import draw_per_sample


@LOOPS.register_module()
class TestLoop(BaseTestLoop):
    """Tests in float32 unless told otherwise, so that the scores are the same everywhere.

    Args:
        precision: Of the model's products: `fp32`, `bf16`, `fp16` or `auto`.
        disturbances: Augmentations of a classifier's z-up test shapes, before it prepares them.
            A shape's draws depend only on its place in the split.
    """

    def __init__(
        self,
        runner: Any,
        dataloader: Any,
        evaluator: Any,
        precision: str = "fp32",
        disturbances: Sequence[dict] = (),
    ) -> None:
        self.disturb = nn.Sequential(*map(TRANSFORMS.build, disturbances))
        if disturbances:
            _require_classifier(runner, "test_cfg.disturbances")
            runner.logger.info(f"Disturbing the test shapes: {list(disturbances)}.")
        self.precision = resolve_precision(precision, runner.device)
        if self.precision != "fp32":
            runner.logger.info(f"Testing in {self.precision}.")
        super().__init__(runner, dataloader, evaluator)

    def predict(self, data_batch: dict) -> list[dict]:
        return self.runner.model.test_step(data_batch)

    @torch.no_grad()
    def run_iter(self, idx: int, data_batch: dict) -> None:
        runner = self.runner
        if self.disturb:
            data_batch = self._disturbed(data_batch)
        runner.call_hook("before_test_iter", batch_idx=idx, data_batch=data_batch)
        with autocast(self.precision, runner.device):
            outputs = self.predict(data_batch)
        outputs = apply_to(outputs, lambda x: torch.is_tensor(x) and x.is_floating_point(), widen)
        self.evaluator.process(data_samples=outputs, data_batch=data_batch)
        runner.call_hook("after_test_iter", batch_idx=idx, data_batch=data_batch, outputs=outputs)

    def _disturbed(self, batch: dict) -> dict:
        clouds = draw_per_sample(
            lambda cloud: self.disturb({"points": cloud.float()})["points"],
            batch["points"],
            batch["index"],
        )
        return batch | {"points": torch.cat(clouds)}


@LOOPS.register_module()
class VotingLoop(TestLoop):
    """Gives the metrics each shape's voted prediction beside its plain one."""

    def __init__(
        self,
        runner: Any,
        dataloader: Any,
        evaluator: Any,
        votes: int = 10,
        precision: str = "fp32",
        disturbances: Sequence[dict] = (),
    ) -> None:
        _require_classifier(runner, "--tta")
        self.votes = check_positive("test_cfg.votes", votes)
        super().__init__(runner, dataloader, evaluator, precision, disturbances)

    def predict(self, data_batch: dict) -> list[dict]:
        voted = self.runner.bare_model.vote(data_batch, self.votes)
        pairs = zip(super().predict(data_batch), voted, strict=True)
        return [plain | votes for plain, votes in pairs]


def _require_classifier(runner: Any, option: str) -> None:
    if not hasattr(runner.bare_model, "vote"):
        raise UserError(f"{option} is for classifiers, and this is a {runner.model_name}.")
