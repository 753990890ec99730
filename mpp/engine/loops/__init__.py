"""The loops that train and test."""
