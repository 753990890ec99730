"""A reader for each format, imported when a file needs it. Each has `read(path) -> Cloud`."""
