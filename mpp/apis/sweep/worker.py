"""One run in processes of its own, so that no crash or leak reaches the sweep."""

import multiprocessing.connection
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import Any

import torch
import torch.distributed as dist
from mmengine.config import Config
from torch.multiprocessing import ProcessExitedException, ProcessRaisedException, start_processes

import mpp
from mpp.apis.configs import import_components
from mpp.apis.runs import test, train
from mpp.engine.devices import pick_device
from mpp.engine.distributed import start_process_group
from mpp.engine.interrupts import Interrupted, handling_signals
from mpp.engine.work_dir import find_reported
from mpp.errors import UserError, find_message
from mpp.io.atomic import write_json

RESULT_VERSION = 1


def train_and_test(cfg: Config, result_file: Path) -> None:
    training = train(cfg).train_dataloader.dataset
    if dist.is_initialized():
        dist.barrier()  # rank 0 may still be saving
    weights = find_reported(Path(cfg.work_dir))
    if (metrics := test(cfg, weights)) is not None:
        scored = metrics.data
        result = {
            "format_version": RESULT_VERSION,
            "mpp_version": mpp.__version__,
            "metrics": metrics,
            "weights": weights.name,
            "data": {"trained": training.describe(), "scored": scored.describe()},
            "caveats": list(dict.fromkeys(filter(None, (training.caveat, scored.caveat)))),
        }
        write_json(result_file, result)


def rehearse(cfg: Config) -> None:
    """Everything up to the first step."""
    cfg.log_level = "ERROR"
    runner = train(cfg, stop_after=0)
    runner.build_test_loop(cfg.test_cfg)


def attempt(job: Callable[[Config], None], cfg: Config, processes: int = 1) -> str | None:
    """Returns why the job failed, or None. On Ctrl-C or SIGTERM, lets it save, and raises."""
    # Forking spares each run the imports, but cannot follow CUDA's start, which they cause.
    forks = sys.platform == "linux" and not torch.cuda.is_available()
    context = multiprocessing.get_context("forkserver" if forks else "spawn")
    context.set_forkserver_preload([__name__])
    variables = dict(os.environ)
    if processes > 1:
        variables |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(_free_port())}
    # The pipe closes once all the workers are gone. A signal to the whole group also ends the fork
    # server, and they then pass for dead while they are still saving.
    ended, alive = context.Pipe(duplex=False)
    arguments, method = (job, cfg, processes, variables, alive), context.get_start_method()
    with ended:
        with alive:
            workers = start_processes(_work, arguments, processes, join=False, start_method=method)
        with _passing_signals(workers.processes) as received:
            error = _join(workers)
            if received:
                multiprocessing.connection.wait([ended])
                print("mpp sweep: Stopped. The same command goes on.", file=sys.stderr)
                raise Interrupted(received[0])
    return error


@contextmanager
def _passing_signals(workers: list[Any]) -> Iterator[list[int]]:
    received: list[int] = []

    def pass_on(number: int, _frame: Any) -> None:
        received.append(number)
        for worker in workers:
            worker.terminate()  # a second Ctrl-C would tell it not to save

    with handling_signals(pass_on):
        yield received


def _join(workers: Any) -> str | None:
    try:
        while not workers.join():
            pass
    except ProcessExitedException as error:
        return f"Its {error.msg}."
    except ProcessRaisedException as error:
        message = find_message(error.msg)
        if not message or os.environ.get("MPP_TRACEBACK"):
            print(error.msg, file=sys.stderr)
        return message or error.msg.strip().splitlines()[-1]
    return None


def _work(
    rank: int, job: Callable, cfg: Config, processes: int, variables: dict, _alive: Any
) -> None:
    Thread(target=_end_with, args=[multiprocessing.parent_process()], daemon=True).start()
    multiprocessing.set_start_method(None, force=True)  # mmengine sets its own, for the loaders
    os.environ.update(variables)
    import_components(cfg)
    if processes > 1:
        os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(processes))
        torch.set_num_threads(max(torch.get_num_threads() // processes, 1))
        cfg.launcher = "pytorch"
        start_process_group(cfg.launcher, pick_device(cfg.get("device"), rank))
    try:
        job(cfg)
    except OSError as error:  # such as a full disk, which needs no traceback
        raise UserError(str(error)) from error
    except KeyboardInterrupt:  # which some versions of torch would report as success
        sys.exit(128 + signal.SIGINT)
    if processes > 1:
        dist.destroy_process_group()


def _end_with(parent: Any) -> None:
    """A run that outlived a killed sweep would keep the next one out of its folder."""
    parent.join()
    os._exit(1)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
