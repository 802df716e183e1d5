# Table 2: TSN from Kinetics-400, 8 × 1 frames in training and 25 at test.
_base_ = "../_base_/bome.py"

name = "tsn_imagenet-pretrained-r50_8xb32-1x1x8-100e_kinetics400-rgb"
model = dict(
    backbone=dict(
        type="FrameBackbone",
        net=dict(type="mmaction.ResNet", depth=50),
        out_channels=2048,
        pretrained=f"https://download.openmmlab.com/mmaction/v1.0/recognition/tsn/{name}/"
        f"{name}_20220906-2692d16c.pth",
    ),
    heads=dict(lma=dict(dropout=0.4)),
)
dataset = dict(
    frames=dict(type="SpreadFrames", length=8, test_length=25),
    crop=dict(type="CropAndFlip", size=224, test_size=256),
)
