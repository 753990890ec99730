# The tiny backbone as a classifier, for ten epochs: a quick way to compare pretrained weights.
_base_ = [
    "../_base_/models/tiny_classifier.py",
    "../_base_/datasets/modelnet40.py",
    "../_base_/schedules/finetune_300e.py",
    "../_base_/default_runtime.py",
]

# Every stored point is kept, so that each step samples afresh.
train_dataloader = dict(total_batch_size=32, dataset=dict(num_points=None))
val_dataloader = test_dataloader = dict(dataset=dict(num_points=None))
optim_wrapper = dict(optimizer=dict(lr=1e-3))
param_scheduler = dict(warmup_epochs=1, convert_to_iter_based=True)
train_cfg = dict(max_epochs=10)
default_hooks = dict(logger=dict(interval=100), visualization=dict(type="ConfusionMatrixHook"))
