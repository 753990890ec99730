# The paper's pretraining recipe.
_base_ = [
    "../_base_/models/point_mpp.py",
    "../_base_/datasets/shapenet55.py",
    "../_base_/schedules/pretrain_300e.py",
    "../_base_/default_runtime.py",
]

default_hooks = dict(visualization=dict(type="ReconstructionHook"))
downstream = "mpp/finetune_modelnet40"  # what `mpp sweep` goes on to
