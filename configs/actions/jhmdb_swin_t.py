# ImageNet Swin-T on four frames, sized for a CPU.
_base_ = "../_base_/jhmdb.py"

model = dict(
    # Frames far apart blur when one patch or window holds several, so each passes on its own
    # and the head's grid keeps their order.
    backbone=dict(
        type="VideoSwin",
        arch="tiny",
        pretrained="timm/swin_tiny_patch4_window7_224.ms_in1k",
        patch_size=(1, 4, 4),
        window_size=(1, 7, 7),
        frozen_stages=3,
    ),
    heads=dict(action=dict(grid=(4, 7, 3))),
)
dataset = dict(
    tube=dict(size=256, margin=1.25, keep_aspect=True),
    frames=dict(type="SpreadFrames", length=4, test_views=2),
    crop=dict(type="CropAndFlip", size=224, area=(0.85, 1.0), flip=0.5),
)
train_dataloader = dict(batch_size=4, num_workers=1)
val_dataloader = dict(batch_size=1, num_workers=1)

optim_wrapper = dict(optimizer=dict(type="AdamW", lr=3e-5, weight_decay=0.05, fused=True))
train_cfg = dict(max_epochs=6)
