"""Making things go wrong in a run."""

import os
import signal
import sys
from pathlib import Path

from mmengine.hooks import Hook

from mpp.registry import HOOKS
from tests.support import train


@HOOKS.register_module()
class SignalHook(Hook):
    """One rank signals itself, once in a work folder: after iteration `at`, or validating there."""

    def __init__(self, name, at, rank=0, mode="train"):
        self.number, self.place = signal.Signals[name], (at, rank, mode)

    def _after_iter(self, runner, mode, **_):
        sent = Path(runner.work_dir, "signalled")
        if (runner.iter + (mode == "train"), runner.rank, mode) == self.place and not sent.exists():
            sent.touch()
            os.kill(os.getpid(), self.number)


def signalling(name, at, **more):
    settings = dict(type="SignalHook", name=name, at=at, **more)
    options = [f"default_hooks.signal.{key}={value}" for key, value in settings.items()]
    return ["custom_imports.imports=[tests.support,tests.support_faults]", *options]


def train_until_killed(config, work_dir, options, survived):
    """SIGKILL comes at the next file that is renamed or removed, after `survived` of them."""
    events = []

    def watch(event, arguments):
        real = event in ("os.rename", "os.remove") and Path(arguments[0]).exists()
        if real and Path(arguments[0]).parent == work_dir:
            events.append(event)
            if len(events) > survived:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    train(config, work_dir, "--resume", options=options)
