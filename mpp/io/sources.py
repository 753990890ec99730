"""The files of a folder or of an archive, listed alike."""

import os
import shutil
import stat
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from lzma import LZMAError
from pathlib import Path, PureWindowsPath
from typing import IO, Any, NamedTuple
from zipfile import BadZipFile, ZipFile, is_zipfile

from mpp.errors import UserError

CHUNK = 1 << 20
_DAMAGE = (BadZipFile, tarfile.TarError, zlib.error, LZMAError, EOFError, OSError, UnicodeError)


class Entry(NamedTuple):
    """A file, on the disk or in an archive."""

    path: Path  # in an archive, it goes on from the archive's own
    size: int
    stamp: int  # the time of the file, or of its archive
    opener: Callable[[], Any]
    archive: Path | None = None

    def chunks(self) -> Iterator[bytes]:
        with _reading(self.archive or self.path), self.opener() as file:
            yield from _chunks(file)


def file_entry(path: Path) -> Entry:
    status = path.stat()
    return Entry(path, status.st_size, status.st_mtime_ns, partial(path.open, "rb"))


def walk_folder(folder: Path, seen: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """The files under `folder`, in order. Follows links, but enters no folder that is `seen`."""
    if (real := folder.resolve()) in seen:
        return
    for child in sorted(os.scandir(folder), key=lambda child: child.name):
        if _is_litter(child.name):
            continue
        if child.is_dir():
            yield from walk_folder(Path(child), seen | {real})
        else:
            yield Path(child)


def list_archive(archive: Path, opened: ExitStack) -> Iterator[Entry]:
    """The files of a zip or tar archive. They can be read until `opened` closes."""
    stamp = archive.stat().st_mtime_ns
    with _reading(archive):
        for name, size, plain, opener in _members(archive, opened):
            inner = PureWindowsPath(name)  # splits at / and at \, and knows of drives
            if inner.anchor or ".." in inner.parts:
                raise UserError(
                    f"{archive} is refused: its entry {name!r} leads out of its folder."
                )
            if not plain:
                raise UserError(
                    f"{archive} is refused: its entry {name!r} is a link or a device. If you trust "
                    "the archive, unpack it yourself and pass the folder."
                )
            if not any(map(_is_litter, inner.parts)):
                yield Entry(archive.joinpath(*inner.parts), size, stamp, opener, archive)


def check_disk_space(folder: Path, needed: int, purpose: object) -> None:
    free = shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
    if needed > free:
        raise UserError(
            f"{purpose} needs at least {needed / 1e9:,.2f} GB in {folder}, whose disk has "
            f"{free / 1e9:,.2f} GB free. Make room, or use another disk."
        )


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, CHUNK), b"")


def _members(archive: Path, opened: ExitStack) -> Iterator[tuple[str, int, bool, Callable]]:
    """For all but folders: the name, the size, whether it is a plain file, and how to open it."""
    if tarfile.is_tarfile(archive):
        tar = opened.enter_context(tarfile.open(archive))  # noqa: SIM115
        for member in tar:
            if not member.isdir():
                yield member.name, member.size, member.isfile(), partial(tar.extractfile, member)
        # tarfile takes a damaged header for the end, and stops short of gzip's checksum.
        rest: Any = tar.fileobj
        if rest.tell() - tar.offset != tarfile.BLOCKSIZE or any(map(any, _chunks(rest))):
            raise EOFError("its list of files breaks off")
    elif is_zipfile(archive):
        zipped = opened.enter_context(ZipFile(archive))
        for info in zipped.infolist():
            if not info.filename.endswith(("/", "\\")):
                plain = not stat.S_ISLNK(info.external_attr >> 16)
                yield info.filename, info.file_size, plain, partial(zipped.open, info)
    else:
        with archive.open("rb") as file:
            page = file.read(256).lstrip().startswith(b"<")
        raise EOFError("it is a web page" if page else "it is not a whole zip or tar archive")


@contextmanager
def _reading(source: Path) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # a password, or a compression that zipfile lacks
        raise UserError(
            f"Cannot unpack {source}: {error}. Unpack it yourself and pass the folder."
        ) from error
    except _DAMAGE as error:
        raise UserError(f"Cannot read {source}: {error}. Get it again.") from error
