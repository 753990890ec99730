"""A data set kept on the GPU, where a batch is a gather."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.logging import MMLogger
from torch import Tensor

from mpp.datasets.base import PackedShapes
from mpp.registry import is_ours

_CHUNK = 1024  # shapes read at once, so that the host never holds them all


class ResidentShapes:
    """Gives the batches of `dataset`, from a copy on `device`."""

    def __init__(self, dataset: PackedShapes, device: torch.device) -> None:
        self.device = device
        self.fields = {
            key: values.new_empty(len(dataset), *values.shape[1:], device=device)
            for key, values in dataset.get_batch([0]).items()
        }
        for start in range(0, len(dataset), _CHUNK):
            chunk = dataset.get_batch(range(start, min(start + _CHUNK, len(dataset))))
            for key, values in chunk.items():
                self.fields[key][start : start + _CHUNK].copy_(values)

    def get_batch(self, indices: Sequence[int]) -> dict[str, Tensor]:
        # From pinned memory, the host does not wait for the copy.
        rows = torch.tensor(indices, pin_memory=self.device.type == "cuda")
        rows = rows.to(self.device, non_blocking=True)
        return {key: values.index_select(0, rows) for key, values in self.fields.items()}


def room_on(device: torch.device) -> int:
    """The bytes that data may take. Most of the memory is left to the model."""
    return torch.cuda.mem_get_info(device)[0] // 8 if device.type == "cuda" else 0


def keep_on_device(dataset: Any, device: torch.device) -> ResidentShapes | None:
    """None unless it fits, and is read by our code: a user's might draw random numbers."""
    if not (isinstance(dataset, PackedShapes) and is_ours(dataset.get_batch)):
        return None
    size, logger = len(dataset) * dataset.records.itemsize, MMLogger.get_current_instance()
    if size >= room_on(device):
        return None
    try:
        resident = ResidentShapes(dataset, device)
    except torch.OutOfMemoryError:
        logger.warning(f"{device} has no room for the training data. Reading it batch by batch.")
        return None
    logger.info(f"Keeping the training data on {device} ({size / 2**20:,.0f} MB).")
    return resident
