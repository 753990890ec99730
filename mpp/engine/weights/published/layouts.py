"""What each published file holds, and where it goes in our models."""

from typing import NamedTuple

from mpp.datasets import modelnet, scannet, scanobjectnn, shapenetpart
from mpp.engine.weights.published.renaming import Rules, discarded, within


class Layout(NamedTuple):
    rules: Rules
    dataset_meta: dict  # the classes, and the up axis of the data and so of the model
    oversized: str | None = None  # our layer that they gave 40 outputs, the classes first


def _pointwise(linear: str, norm: str, ours: str) -> Rules:
    return {linear: f"{ours}.linear", norm: f"{ours}.norm"}


# Objects

_BACKBONE = within(
    "",
    "backbone.",
    {"encoder": "embedder", "pos_embed": "position", "blocks.blocks": "blocks", "norm": "norm"},
)
_CLASS_TOKEN: Rules = {"cls_token": "class_token.token", "cls_pos": "class_token.position"}
_NARROW_EMBEDDER: Rules = {"reduce_dim": "backbone.embedder.to_width"}
_CLASSIFIER = _BACKBONE | _CLASS_TOKEN | {"cls_head_finetune": "head"}

_POINT_MAE = within("MAE_encoder.", "", _BACKBONE) | {
    "mask_token": "mask_token.token",
    "decoder_pos_embed": "decoder_position",
    "MAE_decoder": "decoder",
    "increase_dim.0": "head",
}
_SEGMENTOR = {
    **_BACKBONE,
    "label_conv": "head.embed_category",
    **_pointwise("propagation_0.mlp_convs.0", "propagation_0.mlp_bns.0", "head.propagate.first"),
    **_pointwise("propagation_0.mlp_convs.1", "propagation_0.mlp_bns.1", "head.propagate.rest.0"),
    **_pointwise("convs1", "bns1", "head.fuse"),
    **_pointwise("convs2", "bns2", "head.classify.1"),
    "convs3": "head.classify.2",
}

# Scenes

_AGGREGATION = _pointwise("mlp_module.layer*.conv", "mlp_module.layer*.bn.bn", "layers.*")
_ATTENTION: Rules = {"in_proj_weight": "qkv.weight", "in_proj_bias": "qkv.bias", "out_proj": "proj"}
_LAYER = {
    "norm1": "norm",
    **within("self_attn.", "attn.", _ATTENTION),
    "linear1": "mlp.1",
    "linear2": "mlp.4",
}
_ENCODER_LAYER = _LAYER | {"norm2": "mlp.0"}
_DECODER_LAYER = {
    **within("", "own.", _LAYER | {"norm3": "mlp.0"}),
    "norm2": "norm",
    **within("multihead_attn.", "cross.", _ATTENTION),
}
_BOX_MLP = {
    **_pointwise("0", "1", "hidden.0"),
    **_pointwise("4", "5", "hidden.2"),
    "8": "out",
}
_PROJECTION = _pointwise("0", "1", "0") | _pointwise("3", "4", "1") | _pointwise("6", "7", "2")
_DETECTOR = {
    **within("pre_encoder.", "backbone.embedder.", _AGGREGATION),
    **within("encoder.layers.*.", "backbone.layers.*.", _ENCODER_LAYER),
    **within("encoder_to_decoder_projection.layers.", "neck.project.", _PROJECTION),
    "pos_embedding.gauss_B": "neck.fourier.frequencies",
    "query_projection.layers": "neck.query",
    **within("decoder.layers.*.", "neck.layers.*.", _DECODER_LAYER),
    "decoder.norm": "neck.norm",
    **within("mlp_heads.sem_cls_head.layers.", "head.mlps.classes.", _BOX_MLP),
    **within("mlp_heads.center_head.layers.", "head.mlps.centre.", _BOX_MLP),
    **within("mlp_heads.size_head.layers.", "head.mlps.size.", _BOX_MLP),
    **within("mlp_heads.angle_cls_head.layers.", "head.mlps.angle_class.", _BOX_MLP),
    **within("mlp_heads.angle_residual_head.layers.", "head.mlps.angle_residual.", _BOX_MLP),
}
_REGROUPING = within("encoder.interim_downsampling.", "backbone.aggregate.", _AGGREGATION)

# MaskPoint's pretraining. Each file has two whole networks and a queue, even without MoCo.

_OBJECT_ENCODER = _BACKBONE | _NARROW_EMBEDDER | _CLASS_TOKEN
_SCENE_ENCODER = {
    **within("encoder.", "backbone.embedder.", _AGGREGATION),
    **within("blocks.layers.*.", "backbone.layers.*.", _ENCODER_LAYER),
    "blocks.norm": "backbone.norm",
    "pos_embed": "backbone.position",
    **discarded("norm", "cls_token", "cls_pos"),  # only the object model reads these
}


def _maskpoint(encoder: Rules, moco: bool = False) -> Rules:
    network = encoder | {"decoder": "neck", "bin_cls_head": "head"}
    network |= discarded("mask_token", "cls_head")
    rules = within("transformer_q.", "", network) | discarded("queue", "queue_ptr")
    rules |= within("transformer_k.", "", discarded(*network))
    if moco:
        rules |= within("transformer_k.", "moco.key_encoder.", encoder)
        rules |= {
            "transformer_q.cls_head": "moco.projection",
            "transformer_k.cls_head": "moco.key_projection",
            "queue": "moco.queue",
            "queue_ptr": "moco.queue_ptr",
        }
    return rules


_SHAPENET, _FRAMES = {"up": "y"}, {"up": "z"}  # a camera's frame has no up, and z is never turned
_MODELNET = {"up": "y", "classes": modelnet.CLASSES}
_SCANOBJECTNN = {"up": "y", "classes": scanobjectnn.CLASSES}
_SCANNET = {"up": "z", "box_classes": list(scannet.CLASSES.values())}
_PARTS = dict(shapenetpart.CATEGORIES.values())
_SHAPENETPART = {
    "up": "y",
    "classes": list(_PARTS),
    "category_parts": list(_PARTS.values()),
    "point_classes": [f"{name} {i + 1}" for name, count in _PARTS.items() for i in range(count)],
}
_VARIANTS = "objbg", "objonly", "hardest"

# By zoo name. Of those that one file's tensors fit, the first is assumed.
LAYOUTS = {
    "pointmae_pretrain_shapenet": Layout(_POINT_MAE, _SHAPENET),
    "pointmae_cls_modelnet40": Layout(_CLASSIFIER, _MODELNET),
    "pointmae_cls_modelnet40_8k": Layout(_CLASSIFIER, _MODELNET),
    **{f"pointmae_cls_scanobjectnn_{v}": Layout(_CLASSIFIER, _SCANOBJECTNN) for v in _VARIANTS},
    "pointmae_partseg_shapenetpart": Layout(_SEGMENTOR, _SHAPENETPART),
    "maskpoint_pretrain_shapenet": Layout(_maskpoint(_OBJECT_ENCODER), _SHAPENET),
    "maskpoint_pretrain_shapenet_moco": Layout(_maskpoint(_OBJECT_ENCODER, moco=True), _SHAPENET),
    "maskpoint_pretrain_scannet_enc3x": Layout(_maskpoint(_SCENE_ENCODER), _FRAMES),
    "maskpoint_pretrain_scannet_enc12x": Layout(_maskpoint(_SCENE_ENCODER), _FRAMES),
    "maskpoint_cls_modelnet40": Layout(_CLASSIFIER | _NARROW_EMBEDDER, _MODELNET),
    **{
        f"maskpoint_cls_scanobjectnn_{variant}": Layout(
            _CLASSIFIER | _NARROW_EMBEDDER, _SCANOBJECTNN, oversized="head.8"
        )
        for variant in _VARIANTS
    },
    "maskpoint_detect_scannet_enc3x": Layout(_DETECTOR, _SCANNET),
    "maskpoint_detect_scannet_enc12x": Layout(_DETECTOR, _SCANNET),
    "3detr_detect_scannet": Layout(_DETECTOR, _SCANNET),
    "3detr_detect_scannet_masked": Layout(_DETECTOR | _REGROUPING, _SCANNET),
}
