# The schedule on which the tiny models of the three methods are compared: 20 epochs on ModelNet40.
_base_ = ["datasets/modelnet40.py", "schedules/pretrain_300e.py", "default_runtime.py"]

train_dataloader = dict(total_batch_size=64)
optim_wrapper = dict(optimizer=dict(lr=1.5e-3))
param_scheduler = dict(warmup_epochs=1, convert_to_iter_based=True)
auto_scale_lr = dict(base_batch_size=64)
train_cfg = dict(max_epochs=20, val_interval=5)
default_hooks = dict(logger=dict(interval=100), visualization=dict(type="ReconstructionHook"))
downstream = "mpp/finetune_modelnet40_tiny"  # what `mpp sweep` goes on to
