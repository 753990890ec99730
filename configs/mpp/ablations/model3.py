# Table VI: the consistency constraint, without the position inquiry module.
_base_ = "../pretrain_shapenet.py"

model = dict(neck=None)
