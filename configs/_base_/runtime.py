default_hooks = dict(logger=dict(type="LoggerHook", interval=20))
log_processor = dict(window_size=20)

# Add dict(type="TensorboardVisBackend") for TensorBoard.
visualizer = dict(type="Visualizer", vis_backends=[dict(type="LocalVisBackend")])

# Without a seed, a random one is drawn and recorded.
randomness = dict(seed=None)
env_cfg = dict(mp_cfg=dict(opencv_num_threads=0))
