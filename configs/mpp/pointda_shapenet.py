# Fig. 5, ShapeNet to ScanNet.
_base_ = "pointda_modelnet.py"

train_dataloader = dict(dataset=dict(domain="shapenet"))
