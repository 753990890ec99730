# The paper's pretraining recipe, logging the probes' scores on ModelNet40 every ten epochs.
_base_ = "pretrain_shapenet.py"

default_hooks = dict(probe=dict(type="ProbeHook", interval=10, dataset=dict(type="ModelNet40")))
