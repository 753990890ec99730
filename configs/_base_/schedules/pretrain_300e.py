# Point-MPP's pretraining schedule.
optim_wrapper = dict(
    type="PrecisionOptimWrapper",
    constructor="OptimConstructor",
    precision="auto",
    optimizer=dict(type="AdamW", lr=1e-3, weight_decay=0.05),
)
param_scheduler = dict(type="WarmupCosineLR", warmup_epochs=10, min_lr=1e-6)
auto_scale_lr = dict(enable=False, base_batch_size=128)

train_cfg = dict(type="TrainLoop", max_epochs=300, val_interval=10)
val_cfg = dict()
test_cfg = dict()
