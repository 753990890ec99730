# Point-MPP at the paper's size.
model = dict(
    type="PointMPP",
    data_preprocessor=dict(
        type="PointPreprocessor",
        up="z",
        transforms=[dict(type="SamplePoints", num_points=1024), dict(type="UnitSphere")],
        augmentations=[
            dict(type="RandomScale", low=2 / 3, high=3 / 2),
            dict(type="RandomShift", limit=0.2),
        ],
    ),
    grouper=dict(type="KNNGrouper", num_patches=64, patch_size=32),
    masker=dict(type="RandomMasker", ratio=0.5),
    backbone=dict(
        type="PointTransformer",
        embedder=dict(type="MiniPointNet", hidden=(128, 256, 512)),
        width=384,
        depth=12,
        heads=6,
        drop_path=0.1,
    ),
    neck=dict(type="PositionInquiry", depth=4, heads=6, drop_path=0.1),
    head=dict(type="PositionHead"),
    loss_position=dict(type="PositionLoss"),
    loss_consistency=dict(type="ConsistencyLoss", weight=0.7, detach_target=True),
)

val_evaluator = [dict(type="PretextLoss"), dict(type="PositionError")]
test_evaluator = val_evaluator
