"""Downloads that go on where they stopped."""

import os
from collections.abc import Callable
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from string import punctuation
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from tqdm import tqdm

from mpp.errors import UserError
from mpp.io.sources import CHUNK, check_disk_space

_TIMEOUT = 60  # seconds of silence


def download(url: str, path: Path, verify: Callable[[Path], None]) -> None:
    """Fetch `url` to `path`, which appears only once `verify` has raised no UserError."""
    partial, version = (path.with_name(f"{path.name}.{end}") for end in ("partial", "version"))
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        _fetch(url, partial, version)
    except UserError:
        raise
    except (OSError, HTTPException, ValueError) as error:
        raise UserError(f"Cannot download {url}: {error}. A rerun tries again.") from error
    version.unlink(missing_ok=True)
    try:
        verify(partial)
    except UserError as error:
        partial.unlink()  # going on from wrong bytes would never end well
        raise UserError(f"{url} sent something else than expected. {error}") from error
    partial.replace(path)


def _request(url: str, start: int, version: str) -> HTTPResponse:
    headers = {"User-Agent": "mpp"}  # some hosts turn Python's own away
    if start:  # a file that has changed since then is sent whole
        headers |= {"Range": f"bytes={start}-", "If-Range": version}
    try:
        return urlopen(Request(quote(url, punctuation), headers=headers), timeout=_TIMEOUT)
    except HTTPError as error:
        if start and error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return _request(url, 0, "")
        raise


def _version(response: HTTPResponse) -> str:
    tag = response.headers.get("ETag", "")
    strong = "" if tag.startswith("W/") else tag  # If-Range takes no other
    return strong or response.headers.get("Last-Modified", "")


def _fetch(url: str, partial: Path, version: Path) -> None:
    """`version` is a file that says which version of the remote one `partial` is the start of.

    Where the server named none, it starts again, as it might join the halves of two.
    """
    known = version.read_text("utf-8") if partial.exists() and version.exists() else ""
    start = partial.stat().st_size if known else 0
    with _request(url, start, known) as response:
        check_disk_space(partial.parent, response.length or 0, url)
        if response.status != HTTPStatus.PARTIAL_CONTENT:
            start = 0
            partial.unlink(missing_ok=True)
            version.write_text(_version(response), "utf-8")
        total = response.length and start + response.length
        progress = tqdm(desc="Downloading", total=total, initial=start, unit="B", unit_scale=True)
        with partial.open("ab" if start else "wb") as file, progress:
            while chunk := response.read1(CHUNK):
                progress.update(file.write(chunk))
            if total and file.tell() < total:
                raise OSError(f"it broke off at {file.tell():,} of {total:,} bytes")
            file.flush()
            os.fsync(file.fileno())
