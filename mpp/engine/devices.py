"""Choosing and preparing the device."""

import atexit
import ctypes
import platform
from functools import cache

import torch

from mpp.errors import UserError


def pick_device(name: str | None = None, local_rank: int | None = None) -> torch.device:
    """The named device, or else the best one here. Each local rank takes its own GPU."""
    counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available() and local_rank is None),
        "cpu": 1,
    }
    present = [kind for kind, count in counts.items() if count]
    kind, _, number = (present[0] if name in (None, "auto") else str(name)).lower().partition(":")
    if kind not in present or not (number.isdecimal() or number == ""):
        raise UserError(f"There is no device {name!r} here. Pass --device {' or '.join(present)}.")
    if kind != "cuda":
        return torch.device(kind)
    index = int(number or 0) + (local_rank or 0)
    if index >= counts["cuda"]:
        raise UserError(
            f"There is no device cuda:{index} among the {counts['cuda']} GPUs here. "
            "Choose another --device, or start fewer processes."
        )
    return torch.device("cuda", index)


def prepare_device(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.set_device(device)
    elif device.type == "cpu" and platform.libc_ver()[0] == "glibc":
        _keep_freed_memory()


@cache
def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, so every step would fault them in again."""
    libc = ctypes.CDLL(None)
    trim_threshold, mmap_threshold = -1, -3  # from <malloc.h>
    for setting in trim_threshold, mmap_threshold:
        libc.mallopt(setting, 2**31 - 1)
    atexit.register(libc.malloc_trim, 0)  # unloading torch's libraries reads in 100 MB more
