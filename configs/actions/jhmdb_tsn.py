# TSN on an ImageNet ResNet-50, sized for a CPU: three small frames, and only the last stage trains.
_base_ = "../_base_/jhmdb.py"

model = dict(
    backbone=dict(
        type="FrameBackbone",
        net=dict(type="mmaction.ResNet", depth=50, frozen_stages=3),
        out_channels=2048,
        pretrained="timm/resnet50.a1_in1k",
    ),
)
dataset = dict(
    tube=dict(size=256, margin=1.25, keep_aspect=True),
    frames=dict(type="SpreadFrames", length=3, test_length=8),
    crop=dict(type="CropAndFlip", size=160, area=(0.7, 1.0)),
)
train_dataloader = dict(batch_size=8, num_workers=1)
val_dataloader = dict(batch_size=2, num_workers=1)

optim_wrapper = dict(optimizer=dict(type="AdamW", lr=5e-4, weight_decay=0.05, fused=True))
train_cfg = dict(max_epochs=5)
