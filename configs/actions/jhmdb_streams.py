# Frozen DINOv2 on the body, beside statistics of the joints: minutes on a CPU.
_base_ = "../_base_/jhmdb.py"

model = dict(
    backbone=dict(
        type="Streams",
        streams=dict(
            body=dict(type="TransformersBackbone", name="facebook/dinov2-small", frozen=True),
            joints=dict(type="MotionStatistics", frozen=True),
        ),
        dropout=0.3,
    ),
    heads=dict(action=dict(type="ConcatHead", width=512, dropout=0.8)),
)
dataset = dict(
    type="StreamDataset",
    streams=dict(
        body=dict(
            type="ClipDataset",
            tube=dict(size=224, margin=1.25, keep_aspect=True),
            frames=dict(type="SpreadFrames", length=4),
            crop=dict(size=224, area=(0.8, 1.0)),
        ),
        joints=dict(
            type="MotionDataset",
            augment=dict(
                flip=0.5, trim=0.2, rotate=0.15, scale=0.1, stretch=0.3, limbs=0.1, offset=0.03
            ),
            draws=15,
        ),
    ),
)
train_dataloader = dict(batch_size=64)
val_dataloader = dict(batch_size=64)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=1e-3, weight_decay=0.05, fused=True))
train_cfg = dict(max_epochs=40)
