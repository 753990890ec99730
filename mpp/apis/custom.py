"""The user's own components."""

import sys
from collections.abc import Sequence
from pathlib import Path

from mmengine.utils import import_modules_from_strings

from mpp.errors import UserError


def import_custom(
    folder: Path, imports: str | Sequence[str], allow_failed_imports: bool = False
) -> None:
    """Files, and modules that are installed, on PYTHONPATH, in `folder` or in the current one."""
    names = [imports] if isinstance(imports, str) else list(imports)
    files = {name: Path(name) for name in names if name.endswith(".py")}
    for place in folder, Path(), *(file.parent for file in files.values()):
        if str(place.resolve()) not in sys.path:
            sys.path.append(str(place.resolve()))
    names = [files[name].stem if name in files else name for name in names]
    if odd := [name for name in names if not name or name.startswith(".")]:
        raise UserError(f"{odd[0]!r} is neither a module's name nor a .py file.")
    try:
        import_modules_from_strings(names, allow_failed_imports)
    except ImportError as error:
        raise UserError(
            f"{error}: {error.__context__}. Put the module beside the config, in the current "
            "folder or on PYTHONPATH."
        ) from error
