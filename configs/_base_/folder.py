# What the configs for a user's own folder share: a short schedule, and the splits.
# The runner sets the head's classes, and whatever is None here, to suit the folder.
_base_ = "default_runtime.py"

optim_wrapper = dict(
    type="PrecisionOptimWrapper",
    constructor="OptimConstructor",
    precision="auto",
    optimizer=dict(type="AdamW", lr=1e-3, weight_decay=0.05),
    clip_grad=dict(max_norm=10),
)
param_scheduler = dict(
    type="WarmupCosineLR", warmup_epochs=None, min_lr=1e-6, convert_to_iter_based=True
)
auto_scale_lr = dict(enable=False, base_batch_size=16)
train_cfg = dict(type="TrainLoop", max_epochs=None, val_interval=None)
val_cfg = dict()
test_cfg = dict()

train_dataloader = dict(total_batch_size=16, dataset=dict(split="train"))
val_dataloader = dict(total_batch_size=16, dataset=dict(split=None))
test_dataloader = dict(total_batch_size=16, dataset=dict(split="test"))

default_hooks = dict(
    logger=dict(type="StepLoggerHook", interval=25),
    checkpoint=dict(interval=None),
    norms=dict(type="SettleNormsHook"),
)
