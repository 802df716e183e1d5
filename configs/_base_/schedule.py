# The paper's training: SGD for 50 epochs.
train_dataloader = dict(batch_size=8, num_workers=8)
val_dataloader = dict(batch_size=2, num_workers=8)

optim_wrapper = dict(
    optimizer=dict(type="SGD", lr=5e-3, momentum=0.9, weight_decay=1e-4),
    clip_grad=dict(max_norm=40),
)
# The rate belongs to 8 clips a step, and follows batch size × processes × accumulation.
auto_scale_lr = dict(enable=True, base_batch_size=8)
param_scheduler = [dict(type="MultiStepLR", milestones=[20, 40], gamma=0.1)]
train_cfg = dict(by_epoch=True, max_epochs=50, val_interval=5)
