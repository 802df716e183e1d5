# PoseC3D from scratch, sized for a CPU: eight frames of small heatmaps.
_base_ = ["../_base_/jhmdb.py", "../_base_/slow_only.py"]

model = dict(
    backbone=dict(type="ClipBackbone", net=_base_.slow_only, out_channels=512),
    data_preprocessor=dict(type="HeatmapPreprocessor", size=32),
)
dataset = dict(
    type="PoseDataset",
    frames=dict(type="SpreadFrames", length=8),
    crop=dict(type="JointCrop", area=(0.7, 1.0)),
)
train_dataloader = dict(batch_size=16)
val_dataloader = dict(batch_size=8)

optim_wrapper = dict(optimizer=dict(type="AdamW", lr=2e-3, weight_decay=0.05, fused=True))
train_cfg = dict(max_epochs=15)
