"""Checkpoints and weights: writing and opening them, and whether they suit a model."""
