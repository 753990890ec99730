"""The embedded data: synthetic objects, generated from a seed."""

from mpp.datasets.synthetic.dataset import SyntheticObjects

__all__ = ["SyntheticObjects"]
