# Training a small network on joints or sequences.
_base_ = "runtime.py"

train_dataloader = dict(batch_size=32)
val_dataloader = dict(batch_size=64)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=1e-3, weight_decay=0.05, fused=True))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=40),
    dict(type="CosineAnnealingLR", by_epoch=False),
]
train_cfg = dict(by_epoch=True, max_epochs=30, val_interval=1000)  # Validates at the end.
default_hooks = dict(logger=dict(interval=1000))
randomness = dict(seed=0)
