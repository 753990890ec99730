"""Loader workers outlast the signals that ask a run to stop, and end with their parent."""

import multiprocessing
import os
import select
import signal
import subprocess
import sys
import warnings

import pytest
from mmengine.utils.dl_utils import set_multi_processing

from mpp.engine.data.loaders import LoaderConfig
from mpp.engine.data.workers import set_start_method, stop_workers
from tests.support import NoisyClouds

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the sender of a signal")


def start_reading():
    """A loader, its batches after the first, and its worker."""
    set_start_method({})
    others = set(multiprocessing.active_children())
    config = LoaderConfig(dict(type=NoisyClouds, size=20), batch_size=1, num_workers=1)
    loader = config.build_for_evaluation()
    next(batches := iter(loader))
    (worker,) = set(multiprocessing.active_children()) - others
    return loader, batches, worker


@pytest.mark.parametrize("name", ["INT", "TERM"])
def test_a_worker_outlasts_a_signal_from_outside(name):
    loader, batches, worker = start_reading()
    subprocess.run(["sh", "-c", f"kill -s {name} {worker.pid}"], check=True)
    assert [next(batches)["index"].item() for _ in range(19)] == list(range(1, 20))
    stop_workers(loader)
    assert worker.exitcode == 0


def test_its_parent_can_terminate_a_worker():
    loader, _, worker = start_reading()
    worker.terminate()
    worker.join(60)
    assert worker.exitcode == 0
    stop_workers(loader)


def test_a_worker_ends_when_its_parent_is_killed():
    watched, held = os.pipe()  # reads as closed once both have ended
    if (parent := os.fork()) == 0:
        try:
            _reading = start_reading()
            os.kill(os.getpid(), signal.SIGKILL)
        finally:
            os._exit(1)
    os.close(held)
    assert os.waitstatus_to_exitcode(os.waitpid(parent, 0)[1]) == -signal.SIGKILL
    assert select.select([watched], [], [], 60)[0] == [watched]
    os.close(watched)


def test_mmengine_has_no_quarrel_with_the_start_method():
    multiprocessing.set_start_method("forkserver", force=True)  # as Python 3.14 leaves it
    with warnings.catch_warnings(action="error", category=UserWarning):
        set_multi_processing(**set_start_method({})["mp_cfg"])
    assert multiprocessing.get_start_method() == "fork"
