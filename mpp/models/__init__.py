"""Components, and in `selfsup` and `tasks` the models assembled from them."""

from mpp.models.backbones import PointTransformer
from mpp.models.embedders import MiniPointNet
from mpp.models.groupers import KNNGrouper
from mpp.models.heads import ClassificationHead, PositionHead
from mpp.models.losses import ConsistencyLoss, CrossEntropyLoss, PositionLoss
from mpp.models.maskers import BlockMasker, Masker, RandomMasker
from mpp.models.necks import PositionInquiry
from mpp.models.preprocessor import PointPreprocessor
from mpp.models.selfsup import PointMPP
from mpp.models.tasks import Classifier

__all__ = [
    "BlockMasker",
    "ClassificationHead",
    "Classifier",
    "ConsistencyLoss",
    "CrossEntropyLoss",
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
