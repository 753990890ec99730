# A classifier of 0.9M parameters, on the zoo's tiny backbone.
_base_ = "classifier.py"

model = dict(
    data_preprocessor=dict(
        augmentations=[
            dict(type="RandomScale", low=0.8, high=1.25),
            dict(type="RandomShift", limit=0.1),
        ]
    ),
    backbone=dict(embedder=dict(hidden=(32, 64, 128)), width=128, depth=4, heads=4, drop_path=0),
    class_token=False,
    head=dict(hidden=(128, 128), dropout=0.2),
    loss=dict(label_smoothing=0.2),
)
