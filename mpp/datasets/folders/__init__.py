"""The user's own files, as they lie in a folder."""

from mpp.datasets.folders.objects import ObjectFolder
from mpp.datasets.folders.parts import PartFolder
from mpp.datasets.folders.scenes import SceneFolder

__all__ = ["ObjectFolder", "PartFolder", "SceneFolder"]
