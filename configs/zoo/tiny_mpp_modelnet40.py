# Point-MPP with about 1M parameters. docs/recipes.md has the trials behind the recipe.
_base_ = "../mpp/pretrain_modelnet40_tiny.py"

model = dict(
    data_preprocessor=dict(
        augmentations=[
            dict(type="RandomScale", low=0.8, high=1.25),
            dict(type="RandomShift", limit=0.1),
        ]
    ),
    masker=dict(ratio=0.75),
    token_shift=True,  # the backbone then sees only a quarter of the patches
    strong_init=True,
)
train_dataloader = dict(total_batch_size=64)
optim_wrapper = dict(optimizer=dict(lr=1.5e-3))
auto_scale_lr = dict(base_batch_size=64)
train_cfg = dict(max_epochs=20)
