# MANet, trained jointly on BoLD's emotions and BoME's LMA elements.
_base_ = ["_base_/manet.py", "_base_/runtime.py"]

dataset = dict(
    type="ClipDataset",
    root="data/BOLD_public",
    sources=[dict(type="BoLD"), dict(type="BoME")],
    tube=dict(size=256, margin=1.35),
    frames=dict(type="StridedFrames", length=48, stride=2, test_views=4),
    crop=dict(type="CropAndFlip", size=224, area=(0.5, 1.0), flip=0.5),
)
train_dataloader = dict(batch_size=8, num_workers=8)
val_dataloader = dict(batch_size=2, num_workers=8)

# The rate belongs to a batch of 8 clips.
optim_wrapper = dict(
    optimizer=dict(type="SGD", lr=5e-3, momentum=0.9, weight_decay=1e-4),
    clip_grad=dict(max_norm=40),
)
param_scheduler = [dict(type="MultiStepLR", milestones=[20, 40], gamma=0.1)]
train_cfg = dict(by_epoch=True, max_epochs=50, val_interval=5)
