# Point-MPP's classifier at the paper's size.
model = dict(
    type="Classifier",
    data_preprocessor=dict(
        type="PointPreprocessor",
        up="z",
        transforms=[
            dict(type="UnitSphere"),
            dict(type="ThinPoints", limit=1200),
            dict(type="SamplePoints", num_points=1024),
        ],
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
    class_token=True,
    head=dict(type="ClassificationHead", num_classes=40, hidden=(256, 256), dropout=0.5),
    loss=dict(type="CrossEntropyLoss", label_smoothing=0.0),
)

val_evaluator = [dict(type="Accuracy")]
test_evaluator = val_evaluator
