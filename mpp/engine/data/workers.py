"""The processes that read batches: how they start, and what ends them."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any

from torch.utils.data import DataLoader

from mpp.errors import UserError, find_message


class Loader(DataLoader):
    """Passes on a worker's `UserError` as it was. torch puts the traceback in its message."""

    def __iter__(self) -> Any:
        try:
            yield from super().__iter__()
        except UserError as error:
            raise UserError(find_message(str(error)) or str(error)) from error


def set_start_method(env_cfg: dict) -> dict:
    """Set the method in `env_cfg.mp_cfg`, and return an `env_cfg` that states it, for mmengine.

    On Linux workers are forked, though Python 3.14 no longer does so by default: they then start
    at once, and share the data set. mmengine would also fork on macOS, where that is unsafe.
    """
    default = "fork" if sys.platform == "linux" else "spawn"
    options = {"mp_start_method": default, **env_cfg.get("mp_cfg", {})}
    multiprocessing.set_start_method(options["mp_start_method"], force=True)
    return {**env_cfg, "mp_cfg": options}


def heed_only_parent(worker_id: int) -> None:
    """Ctrl-C and a job scheduler signal every process, and a run needs its workers until it saves.

    The parent's own SIGTERM still counts. An exiting Python sends one, and then waits for ever.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    if sys.platform == "linux":  # elsewhere, Python cannot tell who sent a signal
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # for threads that are older than the mask
        Thread(target=_end_with, args=[multiprocessing.parent_process()], daemon=True).start()


def _end_with(parent: Any) -> None:
    while parent.is_alive():
        sent = signal.sigtimedwait({signal.SIGTERM}, 1)
        if sent and sent.si_pid == parent.pid:
            break
    os._exit(0)


@contextmanager
def blaming_workers() -> Iterator[None]:
    """Around a whole run, as torch raises this from a signal's handler."""
    try:
        yield
    except RuntimeError as error:
        if not str(error).startswith("DataLoader worker (pid"):
            raise
        raise UserError(
            f"{str(error).strip()} It may have lacked memory: lower its loader's num_workers. "
            "--resume goes on."
        ) from error


def stop_workers(loader: DataLoader) -> None:
    """End its persistent workers. Its next use starts new ones."""
    # torch's only public way is to drop the iterator, which a traceback may still hold.
    iterator: Any = getattr(loader, "_iterator", None)
    if iterator is not None:
        iterator._shutdown_workers()
        loader._iterator = None
