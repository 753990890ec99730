# tiny_mpp_modelnet40's recipe with 3M parameters. Frozen features gain most from width.
_base_ = "tiny_mpp_modelnet40.py"

model = dict(
    grouper=dict(num_patches=128, training_patches=64),
    backbone=dict(width=256, depth=3, heads=8),
    neck=dict(heads=8, mlp_ratio=2),
)
train_cfg = dict(max_epochs=120)
