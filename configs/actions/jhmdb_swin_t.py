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
    backbone=dict(
        type="VideoSwin",
        arch="tiny",
        pretrained="timm/swin_tiny_patch4_window7_224.ms_in1k",
        frozen_stages=2,
    ),
    heads=dict(action=dict(type="LinearHead", dropout=0.5, loss=dict(label_smoothing=0.1))),
)  # fmt: skip

dataset = dict(
    type="ClipDataset",
    root="data/jhmdb",
    sources=[dict(type="OwnTable")],
    tube=dict(size=256, margin=1.35),
    frames=dict(type="StridedFrames", length=4, stride=4, test_views=3),
    crop=dict(type="CropAndFlip", size=224, area=(0.5, 1.0), flip=0.5),
)
train_dataloader = dict(batch_size=8, num_workers=1)
val_dataloader = dict(batch_size=2, num_workers=1)

optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=2e-4, weight_decay=0.05, fused=True),
    paramwise_cfg=dict(custom_keys={"heads": dict(lr_mult=10)}, flat_decay_mult=0),
    clip_grad=dict(max_norm=5),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=60),
    dict(type="CosineAnnealingLR", by_epoch=False),
]
# val.csv is split 1's test set, so it is scored once, at the end.
train_cfg = dict(by_epoch=True, max_epochs=7, val_interval=7)
randomness = dict(seed=0)
