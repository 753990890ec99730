# A small model on synthetic objects. It needs no download and no GPU.
_base_ = ["../_base_/models/point_mae.py", "../_base_/pretrain_demo.py"]

model = dict(
    grouper=dict(num_patches=32, patch_size=48),
    backbone=dict(embedder=dict(hidden=(16, 32, 64)), width=64, depth=3, heads=2, drop_path=0),
    decoder=dict(depth=1, heads=2),
)
