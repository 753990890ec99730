"""Where a run's log goes, and what it says of the libraries."""

import platform
import sys
from logging import LogRecord

import mmengine
import torch
from mmengine.logging import MMLogger

import mpp


def direct_log(logger: MMLogger) -> MMLogger:
    """Standard output is for results. A file that cannot be written stops the run."""
    console, *files = logger.handlers
    console.stream = sys.stderr
    for file in files:
        file.handleError = _raise_again  # or on a full disk, each line would print a traceback
    return logger


def _raise_again(_record: LogRecord) -> None:
    raise


def library_versions() -> dict[str, str]:
    return {
        "mpp": mpp.__version__,
        "torch": str(torch.__version__),
        "mmengine": mmengine.__version__,
        "Python": platform.python_version(),
    }
