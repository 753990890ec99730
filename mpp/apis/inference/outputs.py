"""Where predictions go, without harm to anything else."""

import os
from collections.abc import Sequence
from pathlib import Path

from mpp.errors import UserError
from mpp.io.cloud import Cloud
from mpp.io.outputs import check_apart, check_writable
from mpp.io.results import is_recorded, record_result
from mpp.io.writing import WRITABLE, find_writer

_KEPT_KINDS = ("las", "laz", "pcd")  # an input's own kind is then the default


class Outputs:
    """The file `out`, or files in that folder.

    Args:
        inputs: All that the command reads.
        formats: In a folder, the kinds to write.
        known: The kinds that can be written, the default first.
    """

    def __init__(
        self, inputs: Sequence[Path], out: str, formats: Sequence[str] | None, known: Sequence[str]
    ) -> None:
        self.inputs, self.out, self.known = inputs, Path(out), known
        self.is_folder = not self.out.suffix or out.endswith(("/", os.sep)) or self.out.is_dir()
        if formats and not self.is_folder:
            raise UserError(f"{out} is one file. For --format, give a folder, {out}/.")
        chosen = (formats or ()) if self.is_folder else [self.out.suffix]
        self.kinds = list(dict.fromkeys(map(_kind, chosen)))
        for kind in self.kinds:
            if kind not in known:
                hint = "" if self.is_folder else f" For a folder, write {out}/."
                raise UserError(f"This model writes {', '.join(known)}, and not {kind!r}.{hint}")
            if f".{kind}" in WRITABLE:
                find_writer(self.out / f"*.{kind}")  # names a missing extra before the work

    def plan_tables(self) -> list[Path]:
        """The outputs that all the files share."""
        tables = [self.out / f"predictions.{kind}" for kind in self.kinds or self.known[:1]]
        return self._claim(tables if self.is_folder else [self.out])

    def plan_each(self, files: Sequence[Path]) -> dict[Path, list[Path]]:
        """Each file's own outputs."""
        if not self.is_folder:
            if len(files) > 1:
                out = self.out
                raise UserError(f"{out} is one file. For several inputs, give a folder, {out}/.")
            return {files[0]: self._claim([self.out])}
        plan = {}
        for file, name in zip(files, _distinct_names(files), strict=True):
            own = _kind(file.suffix)
            usual = own if own in _KEPT_KINDS and own in self.known else self.known[0]
            plan[file] = [self.out / f"{name}.{kind}" for kind in self.kinds or [usual]]
        self._claim([output for outputs in plan.values() for output in outputs])
        return plan

    def keeping_text(self, cloud: Cloud, planned: list[Path]) -> list[Path]:
        """A table in place of the default PLY file, if the cloud has fields of text."""
        numbers = all(values.dtype.kind in "biuf" for values in cloud.fields.values())
        if self.kinds or numbers or planned[0].suffix != ".ply":
            return planned
        return self._claim([planned[0].with_suffix(".csv")])

    def note_written(self, output: Path) -> None:
        """In a folder, so that the next run may replace it, and takes it for no input."""
        if self.is_folder:
            record_result(output)

    def _claim(self, outputs: list[Path]) -> list[Path]:
        """A name that the user did not choose may replace only an earlier result."""
        check_apart(self.inputs, *outputs)
        check_writable(*outputs)
        for output in outputs:
            if self.is_folder and output.exists() and not is_recorded(output):
                raise UserError(f"{output} is there already, and is no prediction. Change --out.")
        return outputs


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
