# Table VI: the whole method, so nothing changes.
_base_ = "../pretrain_shapenet.py"
