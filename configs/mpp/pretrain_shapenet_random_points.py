# As Point-MAE samples: a fresh 1,024 of each shape's 8,192 points at every step.
_base_ = "pretrain_shapenet.py"

train_dataloader = dict(dataset=dict(num_points=8192))
