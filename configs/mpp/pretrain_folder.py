# pretrain_modelnet40_tiny's model on any tree of clouds and meshes. See docs/own_training.md.
_base_ = ["../_base_/models/point_mpp.py", "../_base_/folder.py"]

model = dict(
    backbone=dict(embedder=dict(hidden=(32, 64, 128)), width=128, depth=4, heads=4, drop_path=0),
    neck=dict(depth=1, heads=4),
)
train_dataloader = val_dataloader = test_dataloader = dict(
    dataset=dict(type="ObjectFolder", labelled=False)
)
budget = dict(steps=500, min_epochs=10)
default_hooks = dict(visualization=dict(type="ReconstructionHook"))
downstream = "mpp/finetune_folder"  # what `mpp sweep` goes on to
