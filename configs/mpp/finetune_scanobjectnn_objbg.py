# Table II, OBJ-BG. The scans keep their own frame and all 2,048 points.
_base_ = [
    "../_base_/models/classifier.py",
    "../_base_/datasets/scanobjectnn.py",
    "../_base_/schedules/finetune_300e.py",
    "../_base_/default_runtime.py",
]

model = dict(
    data_preprocessor=dict(transforms=[dict(type="SamplePoints", num_points=2048)]),
    grouper=dict(num_patches=128),
    head=dict(num_classes=15),
)
default_hooks = dict(visualization=dict(type="ConfusionMatrixHook"))
