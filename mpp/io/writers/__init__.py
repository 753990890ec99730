"""A module for each format that is written. They raise ValueError with the cause."""
