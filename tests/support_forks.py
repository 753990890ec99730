"""Real processes that cost no imports."""

import multiprocessing
import warnings
from contextlib import contextmanager

from mpp.errors import UserError

FORK = multiprocessing.get_context("fork")


@contextmanager
def forked(function, *arguments):
    """A process that calls the function. It is killed, if need be, on leaving."""
    receiver, sender = FORK.Pipe(duplex=False)

    def run():
        try:
            sender.send(function(*arguments))
        except UserError as error:
            sender.send(str(error))

    process = FORK.Process(target=run)
    process.receiver = receiver
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # torch's threads
        process.start()
    sender.close()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def outcome(process):
    """What its function returned, or the message of its `UserError`."""
    assert process.receiver.poll(60)
    return process.receiver.recv()
