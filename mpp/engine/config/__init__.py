"""A config before its run: checked, and completed from its weights and its data folder."""
