"""The files that a command's arguments stand for."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from mpp.errors import UserError
from mpp.io.reading import SUFFIXES
from mpp.io.results import is_result
from mpp.io.sources import walk_folder

_MAY_BE_PROSE = (".txt", ".csv", ".tsv")
# Notes and lists that lie among clouds: up_axis.txt, LICENSE-MIT.txt, modelnet40_train.txt.
_NOTES = re.compile(
    r"(readme|licen[cs]e|copying|notice|provenance|changelog|citation|authors)([-_. ].*)?"
    r"|up_axis|requirements|classes|labels|metadata|filelist|synsetoffset2category"
    r"|(modelnet\d+_)?(train|val|test|trainval)|.*_(names|files|list)",
    re.IGNORECASE,
)


def find_files(arguments: Iterable[str | os.PathLike]) -> list[Path]:
    """Files as given, and the clouds in folders and globs, each once.

    A missing file is passed on, so that it fails alone among many. Our own results count only
    where there is nothing else.
    """
    found: dict[str, Path] = {}
    for argument in arguments:
        for path in _expand(Path(argument)):
            found.setdefault(os.path.abspath(path), path)  # noqa: PTH100
    return list(found.values())


def _expand(path: Path) -> list[Path]:
    if path.is_dir():
        files = _clouds_in(path)
    elif path.exists() or glob.escape(str(path)) == str(path):
        return [path]
    else:
        matches = glob.glob(os.path.expanduser(path), recursive=True)  # noqa: PTH111, PTH207
        files = [file for match in sorted(map(Path, matches)) for file in _clouds_in(match)]
    if not files:
        raise UserError(
            f"Found no point clouds in {path}. Their names should end in {', '.join(SUFFIXES)}."
        )
    return [file for file in files if not is_result(file)] or files


def _clouds_in(path: Path) -> list[Path]:
    return list(filter(is_cloud, walk_folder(path) if path.is_dir() else [path]))


def is_cloud(path: Path) -> bool:
    """Whether a file that nobody named is meant as a cloud, be it one that will be refused."""
    suffix = path.suffix.lower()
    if suffix not in _MAY_BE_PROSE or not path.is_file():
        return suffix in SUFFIXES
    from mpp.io.formats.text import holds_points

    return holds_points(path, surely=bool(_NOTES.fullmatch(path.stem)))
