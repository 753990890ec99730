# Table VI: the whole method, with token shift.
_base_ = "../pretrain_shapenet.py"

model = dict(token_shift=True)
