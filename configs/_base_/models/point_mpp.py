# Point-MPP at the paper's size.
_base_ = "point_transformer.py"

model = dict(
    type="PointMPP",
    data_preprocessor=dict(
        transforms=[dict(type="SamplePoints", num_points=1024), dict(type="UnitSphere")],
    ),
    masker=dict(type="RandomMasker", ratio=0.5),
    neck=dict(type="PositionInquiry", depth=4, heads=6, drop_path=0.1),
    head=dict(type="PositionHead"),
    loss_position=dict(type="PositionLoss"),
    loss_consistency=dict(type="ConsistencyLoss", weight=0.7, detach_target=True),
)

val_evaluator = [dict(type="PretextLoss"), dict(type="PositionError")]
test_evaluator = val_evaluator
