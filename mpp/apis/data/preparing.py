"""From a release as it was downloaded to the folder that its data set class reads."""

import hashlib
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from filelock import FileLock, Timeout
from tqdm import tqdm

from mpp.apis.data.converting import convert_scenes
from mpp.apis.data.placing import place_all
from mpp.apis.data.planning import Plan
from mpp.apis.data.release import Release
from mpp.apis.data.releases import release_named
from mpp.datasets.cache import cache_folder
from mpp.errors import UserError
from mpp.io.download import download
from mpp.io.outputs import blaming_disk
from mpp.io.sources import list_archive

_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")


def prepare(
    name: str, sources: Sequence[str | Path] = (), data_root: str | Path | None = None
) -> Path:
    """Make the data set's folder, and return it. Finished work is skipped.

    Args:
        sources: Folders, archives or single files. Without any: what is at the root, or else a
            download.
        data_root: The data set's own folder, if not its usual one.
    """
    release = release_named(name)
    work = cache_folder() / "preparing"
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / f"{release.name}.lock")  # not the root's, which the work may change
    try:
        turn = lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another process that prepares {release.name}.", file=sys.stderr)
        turn = lock.acquire()
    with turn:
        return _prepare(release, sources, data_root, work)


def _prepare(
    release: Release, sources: Sequence[str | Path], data_root: str | Path | None, work: Path
) -> Path:
    root = release.root(data_root)
    at_hand = [root]
    if release.conversion and not data_root:  # another usual root is for the raw release
        at_hand = [release.root(usual) for usual in release.roots]
        root = at_hand[0]
    if root.exists() and not root.is_dir():
        raise UserError(f"{root} is not a folder. Pass an archive as --source.")
    if (root / release.inner).is_dir():
        root /= release.inner
    key = hashlib.sha256(bytes(root.resolve())).hexdigest()[:16]
    fetched = work / key / "download"  # kept until it is unpacked in full
    with Plan(release, root) as plan:
        if sources:
            for source in sources:
                _add(plan, Path(source).expanduser().absolute())
        elif fetched.exists() or not _add_at_hand(plan, [root, *at_hand]):
            _fetch(release, root, fetched)
            _add(plan, fetched)
        if (usual := plan.layout_root()) and not data_root and not root.exists():
            root = release.root(usual)
        remedy = "Make room and run this again, or pass another --data-root."
        with blaming_disk(f"write to {root}", remedy):
            _place_files(plan, root)
            if release.conversion:
                convert_scenes(release.conversion, plan.scenes, root)
    fetched.unlink(missing_ok=True)
    return root


def _add(plan: Plan, source: Path) -> None:
    if not source.exists():
        raise UserError(f"Cannot find the source {source}.")
    if not plan.add(source):
        raise UserError(
            f"{source} holds no files of {plan.release.name}. An archive inside it must be a "
            f"--source itself.\n{plan.release.where}"
        )


def _add_at_hand(plan: Plan, folders: Sequence[Path]) -> bool:
    """Plan for what lies in the folders, unpacked or not. Says whether any is of the release."""
    sources = list(dict.fromkeys(filter(Path.is_dir, folders)))
    inside = sorted(path for folder in sources for path in folder.glob("[!.]*"))
    sources += [path for path in inside if path.name.lower().endswith(_ARCHIVES)]
    return sum(plan.add(source, trusting=True) for source in sources) > 0


def _fetch(release: Release, root: Path, path: Path) -> None:
    by_hand = f"{release.where}\nThen run: mpp data prepare {release.name} --source PATH"
    if not release.url:
        raise UserError(
            f"There is no {release.name} at {root}, and mpp cannot fetch it.\n{by_hand}"
        )
    if not path.exists():
        print(f"Fetching {release.url}. The data set's own terms apply.", file=sys.stderr)
        path.parent.mkdir(exist_ok=True)
        try:
            download(release.url, path, _read_through)
        except UserError as error:
            raise UserError(f"{error}\n{by_hand}") from error


def _read_through(archive: Path) -> None:
    with ExitStack() as opened:
        for entry in tqdm(list_archive(archive, opened), "Verifying", unit="file", delay=3):
            all(entry.chunks())  # the last read compares the checksum


def _place_files(plan: Plan, root: Path) -> None:
    files, total = plan.files, sum(entry.size for entry in plan.files.values())
    with tqdm(desc="Placing", total=total, unit="B", unit_scale=True, disable=not files) as bar:
        for entry in place_all(files, root):
            bar.update(entry.size)
    if any((root / name).is_symlink() for name in files):
        print(f"The files in {root} are links into the source, so keep that.", file=sys.stderr)
