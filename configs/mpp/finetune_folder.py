# finetune_modelnet40_tiny's model on a folder for each class. See docs/own_training.md.
_base_ = ["../_base_/models/tiny_classifier.py", "../_base_/folder.py"]

train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(type="ObjectFolder"))
budget = dict(steps=200, min_epochs=10)
default_hooks = dict(visualization=dict(type="ConfusionMatrixHook"))
