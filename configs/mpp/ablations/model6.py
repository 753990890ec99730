# Table VII: block masks at 0.4.
_base_ = "../pretrain_shapenet.py"

model = dict(masker=dict(type="BlockMasker", ratio=0.4))
