# The zoo's tiny backbone on objects with a label for each point. See docs/own_training.md.
_base_ = ["../_base_/models/segmentor.py", "../_base_/folder.py"]

model = dict(
    data_preprocessor=dict(
        transforms=[dict(type="UnitSphere"), dict(type="DrawPoints", num_points=1024)]
    ),
    grouper=dict(num_patches=64),
    backbone=dict(embedder=dict(hidden=(32, 64, 128)), width=128, depth=4, heads=4, drop_path=0),
    head=dict(num_classes=2, local=(128, 128), hidden=(64, 64), dropout=0.1),
)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(type="PartFolder"))
# PartIoU scores 100 for a part that a shape rightly lacks, which flatters a folder of mixed kinds.
val_evaluator = test_evaluator = [dict(type="PartIoU"), dict(type="SceneIoU", prefix="points")]
optim_wrapper = dict(optimizer=dict(lr=2e-3))
budget = dict(steps=300, min_epochs=10)
default_hooks = dict(visualization=dict(type="SegmentationHook", num_clouds=6))
