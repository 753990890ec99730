"""Text files with an entry a line."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from mpp.errors import UserError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_entries(path: Path) -> list[str]:
    """The lines that are not blank, stripped."""
    return split_entries(read_text(path), path)


def split_entries(text: str, path: Path) -> list[str]:
    entries = list(filter(None, map(str.strip, text.splitlines())))
    if not entries:
        raise UserError(f"{path} is empty. Fill it in, or copy it again.")
    return entries


def read_file_list(path: Path, folder: Path) -> list[Path]:
    """The files of `folder` that a list names. The list's own folders, if any, are ignored."""
    files = [folder / PureWindowsPath(entry).name for entry in read_entries(path)]  # / or \
    check_present(files, path, folder)
    return files


def check_present(files: Sequence[Path], listing: Path, folder: Path) -> None:
    missing = [file.name for file in files if not file.is_file()]
    if missing:
        raise UserError(
            f"{folder} lacks {len(missing)} of the {len(files)} files listed in {listing}, "
            f"starting with {missing[0]!r}. Restore them, or correct the list."
        )
