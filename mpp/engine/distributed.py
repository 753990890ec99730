"""Several processes. mmengine's launchers assume a GPU, so the group is started here."""

import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from inspect import signature
from uuid import uuid4

import torch
import torch.distributed as dist
from mmengine.dist import broadcast
from mmengine.model import MMDistributedDataParallel
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from mpp.errors import UserError, unknown

# Each launcher's variables for the rank, the rank on its machine, and the number of processes.
_VARIABLES = {
    "pytorch": ("RANK", "LOCAL_RANK", "WORLD_SIZE"),
    "slurm": ("SLURM_PROCID", "SLURM_LOCALID", "SLURM_NTASKS"),
    "mpi": ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE"),
}


def read_launch(launcher: str) -> tuple[int, int, int]:
    """This process's rank, its rank on this machine, and the number of processes."""
    if launcher not in _VARIABLES:
        raise unknown("launcher", launcher, ["none", *_VARIABLES])
    try:
        rank, local_rank, size = (int(os.environ[name]) for name in _VARIABLES[launcher])
    except KeyError as error:
        raise UserError(
            f"--launcher {launcher} needs the variable {error}, which that launcher sets. "
            "Start with tools/dist_train.sh or tools/slurm_train.sh, or leave --launcher out."
        ) from None
    return rank, local_rank, size


def start_process_group(
    launcher: str,
    device: torch.device,
    backend: str = "nccl",
    port: int = 29500,
    timeout: float = 1800,
) -> None:
    """The last three arguments are the config's `env_cfg.dist_cfg`. CPUs always use gloo."""
    rank, _, size = read_launch(launcher)
    if launcher == "slurm" and "MASTER_ADDR" not in os.environ:
        command = ["scontrol", "show", "hostnames", os.environ["SLURM_NODELIST"]]
        os.environ["MASTER_ADDR"] = subprocess.check_output(command, text=True).split()[0]
    os.environ.setdefault("MASTER_ADDR", "127.0.0.1")
    os.environ.setdefault("MASTER_PORT", str(port))
    for name in "OMP_NUM_THREADS", "MKL_NUM_THREADS":  # else mmengine sets them to 1, and warns
        os.environ.setdefault(name, str(torch.get_num_threads()))
    backend = backend if device.type == "cuda" else "gloo"
    limit = timedelta(seconds=timeout)
    store = next(dist.rendezvous("env://", rank, size, timeout=limit))[0]
    store = dist.PrefixStore(_name_attempt(store, rank, size, timeout), store)
    dist.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=limit)


def _name_attempt(store: dist.Store, rank: int, size: int, timeout: float) -> str:
    """A new name that all ranks agree on, for their keys in `store`.

    torchrun keeps its store over restarts, so ranks would read the addresses of dead ones. Its
    count of restarts is no name, as it differs among nodes.
    """
    if rank > 0:
        name = store.get(f"mpp/answer/{store.add('mpp/questions', 1)}").decode()
        store.add(name, 1)
        return name
    name, deadline = f"mpp/{uuid4().hex}", time.monotonic() + timeout
    while (joined := store.add(name, 0) + 1) < size:
        if time.monotonic() > deadline:
            raise UserError(f"Only {joined} of {size} processes started. See the others' logs.")
        for question in range(1, store.add("mpp/questions", 0) + 1):
            store.set(f"mpp/answer/{question}", name)
        time.sleep(0.05)
    return name


@contextmanager
def blaming_peers() -> Iterator[None]:
    """A lost connection is another process's failure, whose own message should stand out."""
    try:
        yield
    except RuntimeError as error:  # gloo has no class of its own
        lost = re.search("(closed|reset) by peer|Broken pipe", str(error))
        if not (lost and dist.is_initialized()):
            raise
        raise UserError(
            f"Rank {dist.get_rank()} stops, as another process has ended. --resume goes on."
        ) from error


def replicate(model: nn.Module, device: torch.device, options: dict) -> nn.Module:
    """Wrap in DDP. Buffers are left to `share_buffers`, which spares each step a broadcast."""
    renamed = "forward_sync_buffers" in signature(DistributedDataParallel).parameters
    defaults = {
        "device_ids": [device] if device.type == "cuda" else None,
        "gradient_as_bucket_view": True,
        "forward_sync_buffers" if renamed else "broadcast_buffers": False,
    }
    return MMDistributedDataParallel(model, **defaults | options)


def average_gradients(share: float, bucket: dist.GradBucket) -> torch.futures.Future[Tensor]:
    """DDP's reduction, weighing this rank by its `share` of a batch that may not divide evenly.

    DDP regroups its buckets after a run's first step, which changes the order of the sum. Adding
    in float64 on a CPU hides the order, so a resumed run keeps the same bits.
    """
    gradients = bucket.buffer().mul_(share)
    summed = gradients.double() if gradients.is_cpu else gradients
    work = dist.all_reduce(summed, async_op=True)
    return work.get_future().then(lambda done: gradients.copy_(done.value()[0]))


def share_buffers(model: nn.Module) -> None:
    """Give every rank the running statistics of rank 0, which checkpoints store.

    Averaging them would make a run depend on where it was stopped.
    """
    for buffer in model.buffers():
        broadcast(buffer)
