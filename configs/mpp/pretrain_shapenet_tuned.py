# The paper's pretraining with the choices of zoo/small_mpp_modelnet40. Untried at this size.
_base_ = "pretrain_shapenet.py"

model = dict(
    data_preprocessor=dict(
        augmentations=[
            dict(type="RandomScale", low=0.8, high=1.25),
            dict(type="RandomShift", limit=0.1),
        ]
    ),
    grouper=dict(num_patches=128, training_patches=64),
    masker=dict(ratio=0.75),
    token_shift=True,
    strong_init=True,
)
downstream = "mpp/finetune_modelnet40_tuned"
