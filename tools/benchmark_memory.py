"""Trains a config, with its validations and checkpoints, and prints its memory as it goes (Linux).

A line has the step, the process's private memory in MB, its count of Python objects, and the MB
that tensors take on a GPU.
"""

import argparse
import gc
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from mmengine.hooks import Hook

import mpp
from mpp.apis.runs import train
from mpp.registry import HOOKS


@HOOKS.register_module()
class MemoryHook(Hook):
    def after_train_iter(self, runner: Any, **_: Any) -> None:
        if self.every_n_train_iters(runner, 250):
            kilobytes = re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0]
            sizes = int(kilobytes) >> 10, len(gc.get_objects()), torch.cuda.memory_allocated() >> 20
            print(runner.iter + 1, *sizes, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("--steps", type=int, default=2500)
    args = parser.parse_args()
    with TemporaryDirectory() as work_dir:
        cfg = mpp.load_config(args.config)
        changes = {"work_dir": work_dir, "default_hooks.memory.type": "MemoryHook"}
        cfg.merge_from_dict({"train_cfg": dict(max_epochs=args.steps, val_interval=1), **changes})
        train(cfg, args.steps)
