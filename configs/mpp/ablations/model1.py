# Table VI: neither the position inquiry module nor the consistency constraint.
_base_ = "../pretrain_shapenet.py"

model = dict(neck=None, loss_consistency=None)
