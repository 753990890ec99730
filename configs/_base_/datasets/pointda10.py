# PointDA-10: trained on ModelNet's shapes, and tested on ScanNet's.
train_dataloader = dict(
    total_batch_size=32, dataset=dict(type="PointDA10", domain="modelnet", split="train")
)
test_dataloader = dict(
    total_batch_size=32, dataset=dict(type="PointDA10", domain="scannet", split="test")
)
# Only for the log: nothing may choose a model on this split.
val_dataloader = test_dataloader
