"""Where predictions go, without harm to anything else."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from mpp.errors import UserError
from mpp.io.cloud import Cloud
from mpp.io.results import is_recorded, record_result
from mpp.io.writing import WRITABLE, find_writer

_KEPT_KINDS = ("las", "laz", "pcd")  # an input's own kind is then the default


def plan_outputs(
    files: Sequence[Path], out: str | Path, formats: Sequence[str] | None, known: Sequence[str]
) -> dict[Path, list[Path]]:
    """Each file's outputs: `out` if that names a file, else in that folder, which is made.

    `formats` are among the `known` ones, whose first is the default.
    """
    kinds = _chosen_kinds(out, formats, known)
    if _names_a_file(out):
        if len(files) > 1:
            raise UserError(f"{out} is one file. For several inputs, give a folder, {out}/.")
        return {files[0]: plan_tables(files, out, formats, known)}
    plan = {}
    for file, name in zip(files, _distinct_names(files), strict=True):
        own = _kind(file.suffix)
        usual = own if own in _KEPT_KINDS and own in known else known[0]
        plan[file] = [Path(out, f"{name}.{kind}") for kind in kinds or [usual]]
    _claim(files, [output for outputs in plan.values() for output in outputs])
    return plan


def keeping_text(cloud: Cloud, usual: Path) -> Path:
    """The `usual` output, or a table in place of a PLY file, which holds no fields of text."""
    if usual.suffix != ".ply" or all(each.dtype.kind in "biuf" for each in cloud.fields.values()):
        return usual
    _claim([cloud.path] if cloud.path else [], [table := usual.with_suffix(".csv")])
    return table


def plan_tables(
    files: Sequence[Path], out: str | Path, formats: Sequence[str] | None, known: Sequence[str]
) -> list[Path]:
    """The outputs that all the files share: `out`, or `predictions.csv` in that folder."""
    kinds = _chosen_kinds(out, formats, known)
    if _names_a_file(out):
        check_apart(files, Path(out))
        Path(out).parent.mkdir(parents=True, exist_ok=True)
        return [Path(out)]
    _claim(files, tables := [Path(out, f"predictions.{kind}") for kind in kinds or known[:1]])
    return tables


def note_written(output: Path, out: str | Path) -> None:
    """In a folder, so that the next run may replace it, and takes it for no input."""
    if output != Path(out):
        record_result(output)


def _chosen_kinds(
    out: str | Path, formats: Sequence[str] | None, known: Sequence[str]
) -> list[str]:
    if (one_file := _names_a_file(out)) and formats:
        raise UserError(f"{out} is one file. For --format, give a folder, {out}/.")
    kinds = list(dict.fromkeys(map(_kind, [Path(out).suffix] if one_file else formats or ())))
    for kind in kinds:
        if kind in known and f".{kind}" in WRITABLE:
            find_writer(Path(out, f"*.{kind}"))  # names a missing extra before the work
    for kind in set(kinds) - set(known):
        hint = f" For a folder, write {out}/." if one_file else ""
        raise UserError(f"This model writes {', '.join(known)}, and not {kind!r}.{hint}")
    return kinds


def _names_a_file(out: str | Path) -> bool:
    return bool(Path(out).suffix) and not (str(out).endswith(("/", os.sep)) or Path(out).is_dir())


def check_apart(inputs: Iterable[Path], *outputs: Path) -> None:
    def identity(path: Path) -> str:
        return str(path.resolve()).casefold()  # some file systems ignore case

    taken = {identity(file): f"the input {file}" for file in inputs}
    for output in outputs:
        if other := taken.get(key := identity(output)):
            raise UserError(f"{output} would replace {other}. Change --out.")
        taken[key] = "the result for another input"


def _claim(inputs: Sequence[Path], outputs: Sequence[Path]) -> None:
    """The user did not choose these names, so they may replace only earlier results."""
    check_apart(inputs, *outputs)
    for output in outputs:
        if output.exists() and not is_recorded(output):
            raise UserError(f"{output} is there already, and is no prediction. Change --out.")
        output.parent.mkdir(parents=True, exist_ok=True)


def _distinct_names(files: Sequence[Path]) -> list[str]:
    """The stems. Where two are alike, with their subfolders, and if need be their suffixes."""
    paths = [Path(os.path.abspath(file)) for file in files]  # noqa: PTH100  (links keep their names)
    names = [path.stem for path in paths]
    if len({name.casefold() for name in names}) < len(names):
        top = os.path.commonpath([path.parent for path in paths])
        names = [str(path.relative_to(top).with_suffix("")) for path in paths]
        if len({name.casefold() for name in names}) < len(names):
            names = [str(path.relative_to(top)) for path in paths]
    return names


def _kind(suffix: str) -> str:
    return suffix.lower().lstrip(".")
