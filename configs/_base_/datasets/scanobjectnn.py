# ScanObjectNN with background, as stored.
train_dataloader = dict(
    total_batch_size=32, dataset=dict(type="ScanObjectNN", variant="OBJ-BG", split="train")
)
test_dataloader = dict(
    total_batch_size=32, dataset=dict(type="ScanObjectNN", variant="OBJ-BG", split="test")
)
# Only for the log: nothing may choose a model on this split.
val_dataloader = test_dataloader
