# tiny_cls_modelnet40's recipe with 3M parameters.
_base_ = "tiny_cls_modelnet40.py"

model = dict(backbone=dict(width=192, depth=6, heads=6), head=dict(hidden=(256, 256)))
optim_wrapper = dict(optimizer=dict(lr=1.5e-3))
