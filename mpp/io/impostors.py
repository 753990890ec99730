"""Files that were saved in place of the real one."""

_PAGES = (b"<!doctype html", b"<html", b"<?xml")


def name_impostor(start: bytes, any_tag: bool = False) -> str | None:
    """What a file is, by its first bytes, with the remedy. In raw numbers, `<` proves nothing."""
    start = start.lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if start.startswith(b"<" if any_tag else _PAGES):
        return "a web page. Download the file itself, not a page that shows it or asks for a login"
    if start.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer. Fetch the file itself with `git lfs pull`"
    return None
