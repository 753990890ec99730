# The zoo's tiny backbone on scans with a label for each point. See docs/own_training.md.
_base_ = ["../_base_/models/segmentor.py", "../_base_/folder.py"]

model = dict(
    tiler=dict(type="ColumnTiler", num_points=1024, passes=1),  # the size suits the scans' density
    grouper=dict(num_patches=64),
    backbone=dict(embedder=dict(hidden=(32, 64, 128)), width=128, depth=4, heads=4, drop_path=0),
    head=dict(num_classes=2, local=(128, 128), hidden=(64, 64), dropout=0.1),
    loss=dict(balance="cube_root"),
)
train_dataloader = dict(dataset=dict(type="SceneFolder"))
val_dataloader = test_dataloader = dict(batch_size=1, dataset=dict(type="SceneFolder"))
val_evaluator = test_evaluator = [dict(type="SceneIoU")]
optim_wrapper = dict(optimizer=dict(lr=2e-3))
budget = dict(steps=400, min_epochs=1)
default_hooks = dict(visualization=dict(type="SegmentationHook", num_clouds=2))
