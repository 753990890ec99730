default_scope = "mpp"
randomness = dict(seed=0)

default_hooks = dict(
    summary=dict(type="SummaryHook"),
    logger=dict(type="LoggerHook", interval=10, ignore_last=False),
    checkpoint=dict(type="CheckpointHook", interval=1, max_keep_ckpts=2),
)

# mmengine's default pattern would also average a validation loss with earlier epochs' values.
log_processor = dict(mean_pattern="^(train/)?(loss|time|data_time|grad_norm)")

# For TensorBoard, set visualizer.vis_backends.0.type="TensorboardVisBackend", or list both.
visualizer = dict(type="Visualizer", vis_backends=[dict(type="LocalVisBackend")])
