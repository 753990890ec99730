"""Components, and in `selfsup` the methods assembled from them."""

from mpp.models.backbones import PointTransformer
from mpp.models.embedders import MiniPointNet
from mpp.models.groupers import KNNGrouper
from mpp.models.heads import PositionHead
from mpp.models.losses import ConsistencyLoss, PositionLoss
from mpp.models.maskers import BlockMasker, Masker, RandomMasker
from mpp.models.necks import PositionInquiry
from mpp.models.preprocessor import PointPreprocessor
from mpp.models.selfsup import PointMPP

__all__ = [
    "BlockMasker",
    "ConsistencyLoss",
    "KNNGrouper",
    "Masker",
    "MiniPointNet",
    "PointMPP",
    "PointPreprocessor",
    "PointTransformer",
    "PositionHead",
    "PositionInquiry",
    "PositionLoss",
    "RandomMasker",
]
