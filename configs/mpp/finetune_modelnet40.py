# Table I. Without --init, its from-scratch row.
_base_ = [
    "../_base_/models/classifier.py",
    "../_base_/datasets/modelnet40.py",
    "../_base_/schedules/finetune_300e.py",
    "../_base_/default_runtime.py",
]

# Every stored point is kept, so that each step samples afresh.
train_dataloader = dict(total_batch_size=32, dataset=dict(num_points=None))
val_dataloader = test_dataloader = dict(dataset=dict(num_points=None))
default_hooks = dict(visualization=dict(type="ConfusionMatrixHook"))
