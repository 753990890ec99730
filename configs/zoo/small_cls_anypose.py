# A classifier of 3M parameters for people's own files, which come in any pose.
_base_ = "small_cls_modelnet40.py"

model = dict(any_pose=True)
test_cfg = dict(disturbances=[dict(type="RandomPose")])
