# Table IV: ST-ConvPose, fine-tuned under dense layers on a complete coding.
_base_ = ["../_base_/body_language.py", "../_base_/descent.py"]

model = dict(
    type="PoseRecognizer",
    tasks=dict(
        upper=dict(kind="single_label", labels=_base_.upper),
        lower=dict(kind="single_label", labels=_base_.lower),
    ),
    parts=dict(upper="upper", lower="lower"),
    backbone=dict(type="STConvPose", size=32, pretrained="timm/resnet50.a1_in1k"),
    heads=dict(upper=dict(type="LinearHead"), lower=dict(type="LinearHead")),
)
dataset = dict(
    type="MotionDataset",
    root="data/interviews",
    sources=[dict(_base_.interviews, type="Intervals", complete=True, windows=2, uncoded=0)],
    window=2.0,
    adjacent=5,
    augment=dict(flip=0.5, tempo=0.2, rotate=0.15, stretch=0.2, limbs=0.1),
)
bouts = dict(smooth=0.6, shortest=0.5, peak=0)
