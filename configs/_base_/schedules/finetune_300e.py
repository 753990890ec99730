# The fine-tuning schedule that Point-MPP takes from Point-MAE.
optim_wrapper = dict(
    type="PrecisionOptimWrapper",
    constructor="OptimConstructor",
    precision="auto",
    optimizer=dict(type="AdamW", lr=5e-4, weight_decay=0.05),
    clip_grad=dict(max_norm=10),
)
param_scheduler = dict(type="WarmupCosineLR", warmup_epochs=10, min_lr=1e-6)
auto_scale_lr = dict(enable=False, base_batch_size=32)

train_cfg = dict(type="TrainLoop", max_epochs=300, val_interval=1)
val_cfg = dict()
test_cfg = dict()
