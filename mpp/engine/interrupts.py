"""Ctrl-C, SIGTERM and a hang-up wait for a place where the run can be saved."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

import torch
from mmengine.dist import all_gather_object, all_reduce, is_distributed
from mmengine.hooks import EMAHook, Hook

_ECHO = 1.0  # seconds, within which a wrapper such as `timeout` repeats its signal


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, at a place from which it resumes exactly."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.signal = signal.Signals(number)


@contextmanager
def handling_signals(handler: Callable[[int, Any], None]) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if os.name == "posix" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as by nohup
        numbers.append(signal.SIGHUP)
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # no other gets signals
            for number in numbers:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


class Interrupts(Hook):
    """Notes a signal for the training loop to find. As a hook, it cuts a validation short."""

    def __init__(self) -> None:
        self.number, self.since = 0, 0.0
        self.torchrun = os.getppid() if "TORCHELASTIC_RUN_ID" in os.environ else None

    def deferred(self) -> AbstractContextManager:
        self.number = 0
        return handling_signals(self._note)

    def _note(self, number: int, _frame: Any) -> None:
        if not self.number:
            self.number, self.since = number, time.monotonic()
            with suppress(OSError):  # Ctrl-C also ends a `tee` that reads this
                # Not the logger, which the signal may have interrupted.
                os.write(2, b"\nStopping after this step. Ctrl-C now would stop without saving.\n")
        elif number == signal.SIGINT and time.monotonic() > self.since + _ECHO:
            raise KeyboardInterrupt

    def received(self) -> int:
        """The signal that any process has had, or 0. All must ask at the same place."""
        if self.torchrun not in (None, os.getppid()):  # a kill of its group spares the ranks
            self.number = self.number or signal.SIGTERM
        if not is_distributed():
            return self.number
        all_reduce(number := torch.tensor(int(self.number)), "max")
        return int(number)

    def before_val_epoch(self, runner: Any) -> None:
        self.common_batches = min(all_gather_object(len(runner.val_dataloader)))

    def after_val_iter(self, runner: Any, batch_idx: int, **_: Any) -> None:
        if batch_idx < self.common_batches and (number := self.received()):
            for hook in runner.hooks:
                if isinstance(hook, EMAHook):  # has lent the model its averaged weights
                    hook.after_val_epoch(runner)
            raise Interrupted(number)
