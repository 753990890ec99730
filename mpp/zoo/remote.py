"""Weights from a URL or the Hugging Face Hub, kept in the cache."""

import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from filelock import FileLock

from mpp.datasets.cache import MOVE_THE_CACHE, cache_folder
from mpp.errors import UserError
from mpp.io.digests import digest_file
from mpp.io.download import download
from mpp.io.outputs import blaming_disk
from mpp.zoo.formats import SAFETENSORS, find_suffix, open_weights

_SUFFIXES = (SAFETENSORS, ".pth")
_HUB = re.compile(r"hf://([^/@]+/[^/@]+)(?:@(refs/pr/\d+|[^/]+))?/(.+)")


def fetch(address: str, sha256: str | None = None, again: bool = False) -> Path:
    """The cached file. It appears only whole, and only if it holds weights with that SHA-256.

    The address may itself end in `#sha256=HEX`.
    """
    address, sha256 = _parse(address, sha256)
    key = hashlib.sha256(ascii([address, sha256]).encode()).hexdigest()[:16]
    folder = cache_folder() / "weights" / "v1" / key
    if not again and (cached := _cached(folder)):
        return cached
    with blaming_disk(f"keep {address} in {folder}", MOVE_THE_CACHE):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):  # the other processes wait here
            return (not again and _cached(folder)) or _fill(folder, address, sha256)


def _parse(address: str, sha256: str | None) -> tuple[str, str | None]:
    address, _, fragment = address.partition("#")
    if fragment and not re.fullmatch(r"sha256=[0-9a-f]{64}", fragment.lower()):
        raise UserError(
            f"{address} ends in #{fragment}. Only #sha256= and 64 hex digits may follow."
        )
    return address, sha256 or fragment[7:].lower() or None


def _cached(folder: Path) -> Path | None:
    return next((file for suffix in _SUFFIXES for file in folder.glob(f"*{suffix}")), None)


def _fill(folder: Path, address: str, sha256: str | None) -> Path:
    def verify(file: Path) -> None:
        open_weights(file)
        if sha256 and (found := digest_file(file)) != sha256:
            raise UserError(f"Its SHA-256 is {found}, not {sha256}. It was not kept.")

    print(f"Fetching {address}", file=sys.stderr)
    arrived, earlier = folder / "download", _cached(folder)
    (_from_hub if address.startswith("hf:") else download)(address, arrived, verify)
    stem = PurePosixPath(unquote(address.partition("?")[0])).stem  # importers go by this name
    stem = re.sub(r"[^\w-]", "_", stem, flags=re.ASCII)[:100]
    path = arrived.replace(folder / (stem + find_suffix(arrived)))
    if earlier and earlier != path:
        earlier.unlink()
    return path


def _from_hub(address: str, path: Path, verify: Callable[[Path], None]) -> None:
    """Its library brings the user's token and HF_ENDPOINT. Its own cache would keep a bad file."""
    if not (parts := _HUB.fullmatch(address)):
        raise UserError(f"{address} names no file. Write hf://OWNER/REPO[@REVISION]/FILE.")
    from huggingface_hub import hf_hub_download

    repo, revision, name = parts.groups()
    with TemporaryDirectory(dir=path.parent) as scratch:
        try:
            revision = revision and unquote(revision)
            file = Path(hf_hub_download(repo, name, revision=revision, local_dir=scratch))
        except Exception as error:  # of its HTTP library too, which changes with its version
            cause = " ".join(str(error).split())
            raise UserError(
                f"Cannot download {address}: {cause} A private repository needs HF_TOKEN."
            ) from error
        try:
            verify(file)
        except UserError as error:
            raise UserError(f"{address} sent something else than expected. {error}") from error
        file.replace(path)
