"""Starting and ending a command without waiting for the garbage collector."""

import gc
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from threading import current_thread, main_thread


def import_libraries() -> None:
    """They make half a million lasting objects, which Python would search again and again.

    Later objects must stay collectable: at the exit, that closes the files of a user's hook.
    """
    if "torch" in sys.modules:  # a program of the user's is calling, and its garbage is its own
        return
    gc.disable()
    try:
        with _ending_on_ctrl_c():
            import_module("mpp.apis.models")
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _ending_on_ctrl_c() -> Iterator[None]:
    """Some imports swallow a KeyboardInterrupt, and the command would then run on."""
    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours := usual and current_thread() is main_thread():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
