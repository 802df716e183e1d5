# MANet, trained jointly on BoLD's emotions and BoME's LMA elements.
_base_ = ["_base_/manet.py", "_base_/schedule.py", "_base_/runtime.py"]

dataset = dict(
    type="ClipDataset",
    root="data/BOLD_public",
    sources=[dict(type="BoLD"), dict(type="BoME")],
    tube=dict(size=256, margin=1.35),
    frames=dict(type="StridedFrames", length=48, stride=2, test_views=4),
    crop=dict(type="CropAndFlip", size=224, area=(0.5, 1.0), flip=0.5),
)
