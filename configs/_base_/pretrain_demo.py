# What the pretraining demos share: ten epochs on synthetic objects.
_base_ = ["datasets/synthetic.py", "schedules/pretrain_300e.py", "default_runtime.py"]

train_dataloader = dict(total_batch_size=16)
optim_wrapper = dict(optimizer=dict(lr=3e-3))
param_scheduler = dict(warmup_epochs=1, convert_to_iter_based=True)
auto_scale_lr = dict(base_batch_size=16)
train_cfg = dict(max_epochs=10, val_interval=5)
default_hooks = dict(logger=dict(interval=50), visualization=dict(type="ReconstructionHook"))
downstream = "mpp/finetune_demo"  # what `mpp sweep` goes on to
