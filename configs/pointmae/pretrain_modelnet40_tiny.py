# Point-MAE with the backbone, the augmentation and the schedule of tiny_mpp_modelnet40.
_base_ = ["../_base_/models/point_mae.py", "../_base_/pretrain_tiny.py"]

model = dict(
    data_preprocessor=dict(
        augmentations=[
            dict(type="RandomScale", low=0.8, high=1.25),
            dict(type="RandomShift", limit=0.1),
        ]
    ),
    backbone=dict(embedder=dict(hidden=(32, 64, 128)), width=128, depth=4, heads=4, drop_path=0),
    decoder=dict(depth=1, heads=4),
)
