# A classifier of 0.9M parameters, from scratch. docs/recipes.md has the trials behind the recipe.
_base_ = "../mpp/finetune_modelnet40_tiny.py"

model = dict(
    data_preprocessor=dict(
        augmentations=[
            dict(type="RandomJitter", sigma=0.015, limit=0.05, chance=0.25),
            dict(type="RandomThin", low=384, high=2560),  # three clouds in ten lose points
            dict(type="RandomScale", low=0.8, high=1.25),
            dict(type="RandomShift", limit=0.1),
        ]
    ),
    grouper=dict(num_patches=128, training_patches=64),
    backbone=dict(drop_path=0.1),
)
train_dataloader = dict(total_batch_size=64)
optim_wrapper = dict(optimizer=dict(lr=2e-3))
auto_scale_lr = dict(base_batch_size=64)
train_cfg = dict(max_epochs=150, val_interval=50)
# Batch norms get the statistics of unaugmented shapes, with all their patches.
default_hooks = dict(norms=dict(type="SettleNormsHook", batches=32))
