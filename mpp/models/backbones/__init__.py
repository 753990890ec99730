"""What pretraining trains, and downstream tasks start from."""

from mpp.models.backbones.point_transformer import PointTransformer
from mpp.models.backbones.scene_encoder import MaskedSceneEncoder, SceneEncoder

Backbone = PointTransformer | SceneEncoder | MaskedSceneEncoder

__all__ = ["Backbone", "MaskedSceneEncoder", "PointTransformer", "SceneEncoder"]
