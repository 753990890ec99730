# Table VII: random masks at 0.5. The same run as Model 5.
_base_ = "../pretrain_shapenet.py"

model = dict(masker=dict(type="RandomMasker", ratio=0.5))
