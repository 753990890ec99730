# Table VI: the position inquiry module, without the consistency constraint.
_base_ = "../pretrain_shapenet.py"

model = dict(loss_consistency=None)
