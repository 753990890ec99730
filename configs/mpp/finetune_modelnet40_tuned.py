# The paper's classifier with the choices of zoo/tiny_cls_modelnet40. Untried at this size.
_base_ = "finetune_modelnet40.py"

model = dict(
    data_preprocessor=dict(
        augmentations=[
            dict(type="RandomJitter", sigma=0.015, limit=0.05, chance=0.25),
            dict(type="RandomThin", low=384, high=2560),
            dict(type="RandomScale", low=0.8, high=1.25),
            dict(type="RandomShift", limit=0.1),
        ]
    ),
    grouper=dict(num_patches=128, training_patches=64),
    class_token=False,
    loss=dict(label_smoothing=0.2),
)
default_hooks = dict(norms=dict(type="SettleNormsHook", batches=32))
train_cfg = dict(val_interval=10)
