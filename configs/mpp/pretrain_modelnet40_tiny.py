# The paper's method with about 1M parameters, on ModelNet40's training split.
_base_ = "pretrain_modelnet40.py"

model = dict(
    backbone=dict(embedder=dict(hidden=(32, 64, 128)), width=128, depth=4, heads=4, drop_path=0),
    neck=dict(depth=1, heads=4),
)
train_dataloader = dict(total_batch_size=32)
param_scheduler = dict(warmup_epochs=1, convert_to_iter_based=True)
auto_scale_lr = dict(base_batch_size=32)
train_cfg = dict(max_epochs=30, val_interval=5)
default_hooks = dict(logger=dict(interval=100))
downstream = "mpp/finetune_modelnet40_tiny"  # what `mpp sweep` goes on to
