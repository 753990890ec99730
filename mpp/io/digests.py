"""Telling files apart by their content."""

import hashlib
from pathlib import Path


def digest_file(path: Path) -> str:
    """Its SHA-256, in hex."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
