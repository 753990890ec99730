"""Pictures, as arrays. Nothing here opens a window."""

from mpp.visualization.reconstruction import draw_reconstructions

__all__ = ["draw_reconstructions"]
