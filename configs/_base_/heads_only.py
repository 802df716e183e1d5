# Training that a CPU can do: heads on cached features, or a small network on joints.
train_dataloader = dict(batch_size=64)
val_dataloader = dict(batch_size=64)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=1e-3, weight_decay=0.05, fused=True))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=40),
    dict(type="CosineAnnealingLR", by_epoch=False),
]
train_cfg = dict(by_epoch=True, max_epochs=10, val_interval=5)
