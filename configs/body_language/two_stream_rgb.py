# Table IV's two-stream network, first stream: TSN on each second of video.
_base_ = ["../_base_/body_language.py", "../_base_/schedule.py", "../_base_/runtime.py"]

model = dict(
    type="Recognizer",
    tasks=dict(
        upper=dict(kind="single_label", labels=_base_.upper),
        lower=dict(kind="single_label", labels=_base_.lower),
    ),
    backbone=dict(
        type="FrameBackbone",
        net=dict(type="mmaction.ResNet", depth=50),
        out_channels=2048,
        pretrained="timm/resnet50.a1_in1k",
    ),
    heads=dict(upper=dict(type="LinearHead"), lower=dict(type="LinearHead")),
)
dataset = dict(
    type="ClipDataset",
    root="data/interviews",
    sources=[
        dict(_base_.interviews, type="Intervals", step=1, complete=True, windows=2, uncoded=0)
    ],
    tube=dict(keep_aspect=True),
    frames=dict(type="SpreadFrames", length=3),
    crop=dict(type="CropAndFlip", size=224, area=(0.7, 1.0)),
)
