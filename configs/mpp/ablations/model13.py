# Table VII: random masks at 0.7.
_base_ = "../pretrain_shapenet.py"

model = dict(masker=dict(type="RandomMasker", ratio=0.7))
