# What the papers' object models share: the augmentation, the patches and the backbone.
model = dict(
    data_preprocessor=dict(
        type="PointPreprocessor",
        up="z",
        augmentations=[
            dict(type="RandomScale", low=2 / 3, high=3 / 2),
            dict(type="RandomShift", limit=0.2),
        ],
    ),
    grouper=dict(type="KNNGrouper", num_patches=64, patch_size=32),
    backbone=dict(
        type="PointTransformer",
        embedder=dict(type="MiniPointNet", hidden=(128, 256, 512)),
        width=384,
        depth=12,
        heads=6,
        drop_path=0.1,
    ),
)
