# Point-MPP with about 1M parameters. docs/recipes.md has the trials behind the recipe.
_base_ = ["../_base_/models/point_mpp.py", "../_base_/pretrain_tiny.py"]

model = dict(
    data_preprocessor=dict(
        augmentations=[
            dict(type="RandomScale", low=0.8, high=1.25),
            dict(type="RandomShift", limit=0.1),
        ]
    ),
    backbone=dict(embedder=dict(hidden=(32, 64, 128)), width=128, depth=4, heads=4, drop_path=0),
    neck=dict(depth=1, heads=4),
    masker=dict(ratio=0.75),
    token_shift=True,  # the backbone then sees only a quarter of the patches
    strong_init=True,
)
