# MANet from joints alone. It trains on a laptop, and predicts from poses without a video.
_base_ = ["_base_/bold_streams.py", "_base_/heads_only.py"]

dataset = dict(streams=dict(scene=None))
train_cfg = dict(max_epochs=30)
