# A small MANet for the synthetic data that `manet demo` generates: minutes on two CPU cores.
_base_ = "manet_bold_bome.py"

model = dict(
    backbone=dict(
        arch=dict(_delete_=True, embed_dims=32, depths=(1, 1, 1), num_heads=(1, 2, 4)),
        num_stages=2,
        pretrained=None,
        patch_size=(4, 4, 4),
        window_size=(2, 4, 4),
        drop_path_rate=0.0,
    ),
    heads=dict(emotion=dict(dropout=0.0), lma=dict(dropout=0.0)),
)
dataset = dict(
    root="work_dirs/demo/synthetic",
    tube=dict(size=40),
    frames=dict(length=8, stride=2),
    crop=dict(size=32, area=(0.8, 1.0)),
)
train_dataloader = dict(batch_size=32, num_workers=1)
val_dataloader = dict(batch_size=32, num_workers=1)

# From scratch and in a few hundred steps, a transformer needs AdamW.
optim_wrapper = dict(
    optimizer=dict(_delete_=True, type="AdamW", lr=2e-3, weight_decay=0.05, fused=True),
    clip_grad=dict(max_norm=1),
)
auto_scale_lr = dict(base_batch_size=32)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=60),
    dict(type="CosineAnnealingLR", by_epoch=False),
]
train_cfg = dict(max_epochs=24, val_interval=8)
default_hooks = dict(logger=dict(interval=100))
randomness = dict(seed=0)
