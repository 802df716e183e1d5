# J-HMDB's 21 actions from an own table: ImageNet Swin-T on four frames, sized for a CPU.
_base_ = "../_base_/runtime.py"

model = dict(
    type="Recognizer",
    tasks=dict(
        action=dict(
            kind="single_label",
            labels=[
                "brush_hair", "catch", "clap", "climb_stairs", "golf", "jump", "kick_ball", "pick",
                "pour", "pullup", "push", "run", "shoot_ball", "shoot_bow", "shoot_gun", "sit",
                "stand", "swing_baseball", "throw", "walk", "wave",
            ],
        ),
    ),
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
    heads=dict(
        action=dict(type="LinearHead", grid=(4, 7, 3), dropout=0, loss=dict(label_smoothing=0.1)),
    ),
)  # fmt: skip

dataset = dict(
    type="ClipDataset",
    root="data/jhmdb",
    sources=[dict(type="OwnTable")],
    tube=dict(size=256, margin=1.25, keep_aspect=True),
    frames=dict(type="SpreadFrames", length=4, test_views=2),
    crop=dict(type="CropAndFlip", size=224, area=(0.85, 1.0), flip=0.5),
)
train_dataloader = dict(batch_size=4, num_workers=1)
val_dataloader = dict(batch_size=1, num_workers=1)

optim_wrapper = dict(optimizer=dict(type="AdamW", lr=3e-5, weight_decay=0.05, fused=True))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=60),
    dict(type="CosineAnnealingLR", by_epoch=False),
]
# val.csv is split 1's test set, so it is scored only at the end.
train_cfg = dict(by_epoch=True, max_epochs=6, val_interval=6)
randomness = dict(seed=0)
