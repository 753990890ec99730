"""What pretraining trains, and downstream tasks start from."""

from mpp.models.backbones.point_transformer import PointTransformer

__all__ = ["PointTransformer"]
