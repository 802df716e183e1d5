# Table 2: PoseC3D from Kinetics-400, 48 frames over the whole clip, and their mirror at test.
_base_ = ["../_base_/bome.py", "../_base_/slow_only.py"]

model = dict(
    backbone=dict(
        type="ClipBackbone",
        net=_base_.slow_only,
        out_channels=512,
        pretrained="https://download.openmmlab.com/mmaction/v1.0/skeleton/posec3d/"
        "k400_posec3d-041f49c6.pth",
    ),
    data_preprocessor=dict(type="HeatmapPreprocessor", size=56),
)
dataset = dict(
    type="PoseDataset",
    frames=dict(type="SpreadFrames", length=48),
    crop=dict(type="JointCrop", area=(0.56, 1.0), test_mirror=True),
)
