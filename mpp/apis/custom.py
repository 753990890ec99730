"""The user's own components."""

import sys
from collections.abc import Sequence
from pathlib import Path

from mmengine.utils import import_modules_from_strings

from mpp.errors import UserError


def import_custom(
    folder: Path, imports: str | Sequence[str], allow_failed_imports: bool = False
) -> None:
    """Modules that are installed, on PYTHONPATH, in `folder` or in the current one."""
    sys.path += dict.fromkeys(
        place for place in (str(folder.resolve()), str(Path.cwd())) if place not in sys.path
    )
    names = [imports] if isinstance(imports, str) else list(imports)
    try:
        import_modules_from_strings(names, allow_failed_imports)
    except ImportError as error:
        raise UserError(
            f"{error}: {error.__context__}. Put the module beside the config, in the current "
            "folder or on PYTHONPATH."
        ) from error
