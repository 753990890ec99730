"""Time saving the full-size pretraining model with AdamW's state, beside a bare `torch.save`."""

import os
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from timeit import timeit

import torch

import mpp
from mpp.engine.weights.checkpoints import write_checkpoint


def save_bare(checkpoint: dict, path: Path) -> None:
    with path.open("wb") as file:
        torch.save(checkpoint, file)
        file.flush()
        os.fsync(file.fileno())


def main() -> None:
    model = mpp.get_model("mpp/pretrain_shapenet")
    optimizer = torch.optim.AdamW(model.parameters())
    for parameter in model.parameters():
        parameter.grad = torch.ones_like(parameter)
    optimizer.step()
    checkpoint = {"state_dict": dict(model.state_dict()), "optimizer": optimizer.state_dict()}
    times: dict = {write_checkpoint: [], save_bare: []}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "epoch_1.pth")
        for save in [*times] * 5:
            path.unlink(missing_ok=True)
            times[save].append(timeit(partial(save, checkpoint, path), number=1))
        size = path.stat().st_size / 2**20
    ours, bare = map(median, times.values())
    print(f"Saving {size:.0f} MB takes {ours:.2f} s, and `torch.save` with `fsync` {bare:.2f} s.")


if __name__ == "__main__":
    main()
