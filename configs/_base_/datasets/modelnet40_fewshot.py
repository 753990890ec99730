# One few-shot fold of ModelNet40.
train_dataloader = dict(
    total_batch_size=32, dataset=dict(type="ModelNetFewShot", way=5, shot=10, fold=0, split="train")
)
test_dataloader = dict(
    total_batch_size=32, dataset=dict(type="ModelNetFewShot", way=5, shot=10, fold=0, split="test")
)
# Only for the log: nothing may choose a model on this split.
val_dataloader = test_dataloader
