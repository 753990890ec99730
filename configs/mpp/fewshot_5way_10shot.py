# Table III, 5-way 10-shot. `mpp train` runs one fold, and `mpp sweep` all ten.
_base_ = [
    "../_base_/models/classifier.py",
    "../_base_/datasets/modelnet40_fewshot.py",
    "../_base_/schedules/finetune_300e.py",
    "../_base_/default_runtime.py",
]

folds = 10
model = dict(head=dict(num_classes=5))
train_cfg = dict(max_epochs=150, val_interval=25)
# An epoch is only a few steps.
default_hooks = dict(
    logger=dict(type="StepLoggerHook", interval=25),
    checkpoint=dict(interval=50, max_keep_ckpts=1),
    visualization=dict(type="ConfusionMatrixHook"),
)
