"""Telling our own results from the user's files, among which they may lie."""

import json
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from mpp.io.atomic import write_json

CLASS_COLUMNS = ("file", "pred_class", "pred_label", "pred_score")
_LEDGER = ".mpp-predictions.json"  # the names in a folder that are results


def listed_results(folder: Path) -> frozenset[str]:
    try:
        return _parse((folder / _LEDGER).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return frozenset()


@lru_cache(maxsize=4)  # a folder's is asked for with each of its files
def _parse(ledger: bytes) -> frozenset[str]:
    return frozenset(json.loads(ledger))


def list_results(folder: Path, names: Iterable[str]) -> None:
    write_json(folder / _LEDGER, sorted(listed_results(folder).union(names)))


def is_result(path: Path) -> bool:
    """Whether it is a prediction, a table of classes or an archive of features."""
    if path.name in listed_results(path.parent):
        return True
    try:
        if path.suffix.lower() == ".csv":
            with path.open("rb") as file:
                return file.readline(100).strip() == ",".join(CLASS_COLUMNS).encode()
        if path.suffix.lower() == ".npz":
            with ZipFile(path) as archive:
                return {"files.npy", "features.npy"} <= set(archive.namelist())
    except (OSError, BadZipFile):  # reading it as a cloud will say so
        pass
    return False
