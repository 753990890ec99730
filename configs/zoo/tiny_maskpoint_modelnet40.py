# MaskPoint with the backbone, the augmentation and the schedule of tiny_mpp_modelnet40.
_base_ = "../maskpoint/pretrain_modelnet40.py"

model = dict(
    data_preprocessor=dict(
        augmentations=[
            dict(type="RandomScale", low=0.8, high=1.25),
            dict(type="RandomShift", limit=0.1),
        ]
    ),
    backbone=dict(
        embedder=dict(hidden=(32, 64, 128), pooled_width=None),
        width=128,
        depth=4,
        heads=4,
        drop_path=0,
    ),
    neck=dict(heads=4),
    strong_init=True,
)
train_dataloader = dict(total_batch_size=64)
optim_wrapper = dict(optimizer=dict(lr=1.5e-3))
param_scheduler = dict(warmup_epochs=1, convert_to_iter_based=True)
auto_scale_lr = dict(base_batch_size=64)
train_cfg = dict(max_epochs=20, val_interval=5)
default_hooks = dict(logger=dict(interval=100))
downstream = "mpp/finetune_modelnet40_tiny"  # what `mpp sweep` goes on to
