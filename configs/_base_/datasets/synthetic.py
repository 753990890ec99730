# The embedded generator's synthetic objects.
train_dataloader = dict(
    total_batch_size=128,
    dataset=dict(type="SyntheticObjects", size=2000, split="train", num_points=1024),
)
test_dataloader = dict(
    total_batch_size=32,
    dataset=dict(type="SyntheticObjects", size=196, split="test", num_points=1024),
)
# Only for the log: nothing may choose a model on this split.
val_dataloader = test_dataloader
