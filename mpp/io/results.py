"""Telling our own results from the user's files, among which they may lie."""

import os
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from mpp.io.digests import digest_file

CLASS_COLUMNS = ("file", "pred_class", "pred_label", "pred_score")
_LEDGER = ".mpp-results"  # a line for each result in a folder: its SHA-256, and its name


def record_result(path: Path) -> None:
    with (path.parent / _LEDGER).open("ab") as ledger:
        # A full disk may have cut the last line, so each starts on a new one.
        ledger.write(b"\n%s %s" % (digest_file(path).encode(), _name(path)))


def is_recorded(path: Path) -> bool:
    """Whether it is still as we wrote it. Once changed, it is the user's."""
    if not (ledger := path.parent / _LEDGER).is_file():
        return False
    stat = ledger.stat()
    digest = _read(ledger.absolute(), stat.st_size, stat.st_mtime_ns).get(_name(path))
    return digest is not None and path.is_file() and digest == digest_file(path).encode()


def _name(path: Path) -> bytes:
    return os.fsencode(path.name).replace(b"\n", b"/n").replace(b"\r", b"/r")  # no name has a /


@lru_cache(maxsize=4)  # a folder's is asked for with each of its files
def _read(ledger: Path, *version: int) -> dict[bytes, bytes]:
    lines = (line.partition(b" ") for line in ledger.read_bytes().splitlines())
    return {name: digest for digest, _, name in lines}


def is_result(path: Path) -> bool:
    """Whether it is a prediction, a table of classes or an archive of features."""
    if is_recorded(path):
        return True
    try:
        if path.suffix.lower() == ".csv":
            with path.open("rb") as file:
                return file.readline(100).strip() == ",".join(CLASS_COLUMNS).encode()
        if path.suffix.lower() == ".npz":
            with ZipFile(path) as archive:
                return {"files.npy", "features.npy"} <= set(archive.namelist())
    except (
        OSError,
        BadZipFile,
        NotImplementedError,
        UnicodeError,
    ):  # reading it as a cloud will say so
        pass
    return False
