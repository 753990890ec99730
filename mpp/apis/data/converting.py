"""Raw scenes into arrays, one at a time, so that an archive is never unpacked whole."""

import shutil
from pathlib import Path

from filelock import FileLock
from tqdm import tqdm

from mpp.apis.data.findings import some_of
from mpp.apis.data.placing import place, save_array
from mpp.apis.data.planning import Files
from mpp.apis.data.release import Conversion
from mpp.errors import UserError
from mpp.io.atomic import write_text

_RECORDS = ".mpp-converted"


def convert_scenes(conversion: Conversion, scenes: dict[str, Files], root: Path) -> None:
    """A scene that fails does not hold up the others, and is an error at the end."""
    failures = {}
    scenes = {s: files for s, files in scenes.items() if not _is_done(conversion, s, files, root)}
    for scene, files in tqdm(scenes.items(), "Converting", unit="scene", disable=not scenes):
        try:
            (root / _RECORDS).mkdir(parents=True, exist_ok=True)
            with FileLock(root / _RECORDS / ".lock"):  # against a process with another cache
                _convert(conversion, scene, files, root)
        except UserError as error:
            failures[scene] = error
    if failures:
        raise UserError(
            f"{len(failures)} of {len(scenes)} scenes failed: {some_of(list(failures))}.\n"
            f"{next(iter(failures.values()))}\nA rerun tries only these again."
        )
    conversion.after(root)


def _record(scene: str, files: Files, root: Path) -> tuple[Path, str]:
    """Where the names and sizes of a scene's sources are kept, and what they are now."""
    lines = sorted(f"{name.as_posix()} {entry.size}\n" for name, entry in files.items())
    return root / _RECORDS / scene.replace("/", "_"), "".join(lines)


def _is_done(conversion: Conversion, scene: str, files: Files, root: Path) -> bool:
    results = [root / name for name in conversion.finished(scene)]
    if not all(result.exists() for result in results):
        return False
    path, sources = _record(scene, files, root)
    if path.exists() and path.read_bytes().decode() != sources:
        raise UserError(
            f"{results[0]} was made from other files than the source now has for {scene}. "
            "Delete it to convert them anew."
        )
    return True


def _convert(conversion: Conversion, scene: str, files: Files, root: Path) -> None:
    stage = root / ".mpp-unpacking"
    shutil.rmtree(stage, ignore_errors=True)  # a killed run leaves it
    try:
        for name, entry in files.items():
            place(entry, stage / name)
        arrays = conversion.convert(stage, scene, root)
    except UserError as error:  # name the user's file, not its stand-in
        name, entry = next(iter(files.items()))
        top = entry.path.parents[len(name.parts) - 1]
        raise UserError(str(error).replace(str(stage), str(top))) from error
    finally:
        shutil.rmtree(stage, ignore_errors=True)
    write_text(*_record(scene, files, root))
    for path in sorted(arrays, key=lambda path: path in conversion.finished(scene)):
        save_array(arrays[path], root / path)
