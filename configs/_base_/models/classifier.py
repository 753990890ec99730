# Point-MPP's classifier at the paper's size.
_base_ = "point_transformer.py"

model = dict(
    type="Classifier",
    data_preprocessor=dict(
        transforms=[
            dict(type="UnitSphere"),
            dict(type="ThinPoints", limit=1200),
            dict(type="SamplePoints", num_points=1024),
        ],
    ),
    class_token=True,
    head=dict(type="ClassificationHead", num_classes=40, hidden=(256, 256), dropout=0.5),
    loss=dict(type="CrossEntropyLoss", label_smoothing=0.0),
)

val_evaluator = [dict(type="Accuracy")]
test_evaluator = val_evaluator
