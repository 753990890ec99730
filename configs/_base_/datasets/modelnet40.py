# ModelNet40 in any layout, cut to 1,024 points by farthest point sampling.
train_dataloader = dict(
    total_batch_size=128,
    dataset=dict(type="ModelNet40", split="train", num_points=1024),
)
test_dataloader = dict(
    total_batch_size=32,
    dataset=dict(type="ModelNet40", split="test", num_points=1024),
)
# Only for the log: nothing may choose a model on this split.
val_dataloader = test_dataloader
