"""A reader for each format of point file."""
