"""The training loop."""

import math
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from mmengine.hooks import LoggerHook
from mmengine.runner import EpochBasedTrainLoop
from mmengine.utils import apply_to
from torch import Tensor, nn
from torch.utils.data import DataLoader

from mpp.engine.distributed import share_buffers
from mpp.engine.interrupts import Interrupted, Interrupts
from mpp.engine.loops.choosing import check_choosing
from mpp.engine.loops.compiling import CompiledStep, choose_options
from mpp.errors import UserError, check_positive
from mpp.registry import LOOPS
from mpp.seeding import Stream, derive_seed, seed_host

_MOST_UNCHECKED = 50  # iterations


@LOOPS.register_module()
class TrainLoop(EpochBasedTrainLoop):
    """Trains by epochs, and can stop and resume at any optimiser step.

    Each step is seeded from (seed, step, rank), so it does not depend on what ran before it.
    """

    def __init__(
        self,
        runner: Any,
        dataloader: DataLoader,
        max_epochs: int,
        val_begin: int = 1,
        val_interval: int = 1,
    ) -> None:
        check_positive("train_cfg.max_epochs", max_epochs)
        check_positive("train_cfg.val_interval", val_interval)
        super().__init__(runner, dataloader, max_epochs, val_begin, val_interval)
        self.stop_iter = self.max_iters
        self.compiled: CompiledStep | None = None
        self.check_interval = 1
        self.unchecked: dict[int, Tensor] = {}  # losses, by iteration
        self.interrupts = Interrupts()
        runner.register_hook(self.interrupts)

    def stop_after(self, steps: int) -> None:
        """End the run at this optimiser step, without changing its schedule."""
        self.stop_iter = min(steps * self.dataloader.sampler.accumulation, self.max_iters)

    def seek(self, iteration: int) -> None:
        self._iter, self._epoch = iteration, iteration // len(self.dataloader)

    def run(self) -> nn.Module:
        check_choosing(self.runner)
        self.runner.call_hook("before_train")
        self.compiled, self.check_interval = self._compile(), self._choose_check_interval()
        with self.interrupts.deferred():
            with suppress(Interrupted):  # in a validation, which resuming does again
                self._validate_if_due()  # an epoch is saved before it is validated
                while self._iter < self.stop_iter and not self.stop_training:
                    self.run_epoch()
                    self._validate_if_due()
            self.runner.call_hook("after_train")
            if number := self.interrupts.received():
                self.runner.logger.info(f"Stopped after iteration {self._iter}.")
                raise Interrupted(number)
        return self.runner.model

    def run_epoch(self) -> None:
        done = self.dataloader.sampler.skip = self._iter % len(self.dataloader)
        self.runner.call_hook("before_train_epoch")
        self.runner.model.train()
        for place, batch in enumerate(self.dataloader, start=done):
            self.run_iter(place, batch)
            if self._iter == self.stop_iter:
                break
        share_buffers(self.runner.model)
        if self._iter % len(self.dataloader) == 0:
            self.runner.call_hook("after_train_epoch")
            self._epoch += 1

    def run_iter(self, idx: int, data_batch: Any) -> None:
        runner = self.runner
        self._seed()
        runner.call_hook("before_train_iter", batch_idx=idx, data_batch=data_batch)
        step = partial(self._step, data_batch)
        losses = self.compiled(step, self._seed) if self.compiled else step()
        self.unchecked[self._iter + 1] = losses["loss"].detach().clone()
        last = idx + 1 == len(self.dataloader) or self._iter + 1 == self.stop_iter
        if waiting := last or (idx + 1) % self.check_interval == 0:
            self.check_losses()
        runner.call_hook("after_train_iter", batch_idx=idx, data_batch=data_batch, outputs=losses)
        self._iter += 1
        # Asking the other processes waits for the device too.
        if (waiting or not runner.distributed) and self.interrupts.received():
            self.stop_after(math.ceil(self._iter / self.dataloader.sampler.accumulation))

    def check_losses(self) -> None:
        """Stop at the first loss that was not finite. On a GPU, this waits for the last step."""
        for iteration, loss in self.unchecked.items():
            if not math.isfinite(value := loss.item()):
                raise UserError(
                    f"The loss is {value} at iteration {iteration}. Saved checkpoints are "
                    "untouched. Resume with --precision fp32, or start a new run at a lower "
                    "learning rate, from one of them with load_from=FILE."
                )
        self.unchecked.clear()

    def _seed(self) -> None:
        runner = self.runner
        seed = derive_seed(Stream.STEP, runner.seed, self._iter, runner.rank)
        seed_host(seed)
        if runner.device.type != "cpu":
            torch.get_device_module(runner.device).manual_seed(seed)

    def _step(self, batch: Any) -> dict:
        runner = self.runner
        if runner.device.type == "cuda":  # the preprocessor's own copy would wait
            batch = apply_to(
                batch, torch.is_tensor, lambda x: x.to(runner.device, non_blocking=True)
            )
        return runner.model.train_step(batch, optim_wrapper=runner.optim_wrapper)

    def _choose_check_interval(self) -> int:
        """A GPU's losses are read when the log needs them anyway."""
        if self.runner.device.type == "cpu":
            return 1
        loggers = [hook for hook in self.runner.hooks if isinstance(hook, LoggerHook)]
        return min([_MOST_UNCHECKED, *(hook.interval for hook in loggers if hook.interval > 0)])

    def _compile(self) -> CompiledStep | None:
        runner = self.runner
        # A replay overwrites the gradients that accumulation keeps. Nor are collectives captured.
        graphs = self.dataloader.sampler.accumulation == 1 and not runner.distributed
        left = self.stop_iter - self._iter
        options = choose_options(runner.cfg.get("compile"), runner.device, left, graphs)
        return None if options is None else CompiledStep(runner, options)

    def _validate_if_due(self) -> None:
        at_epoch_end = self._iter > 0 and self._iter % len(self.dataloader) == 0
        due = self._epoch >= self.val_begin and self._epoch % self.val_interval == 0
        going_on = self._iter < self.stop_iter
        finished = self._iter >= self.max_iters
        if self.runner.val_loop is not None and (finished or (at_epoch_end and due and going_on)):
            self.runner.val_loop.run()
