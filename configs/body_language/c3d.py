# C3D from Sports-1M on each second of video. It takes exactly 16 frames of 112 pixels.
_base_ = "two_stream_rgb.py"

model = dict(
    backbone=dict(
        _delete_=True,
        type="ClipBackbone",
        net=dict(type="mmaction.C3D"),
        out_channels=4096,
        pretrained="https://download.openmmlab.com/mmaction/recognition/c3d/"
        "c3d_sports1m_pretrain_20201016-dcc47ddc.pth",
    ),
    data_preprocessor=dict(mean=[104.0, 117.0, 128.0], std=[1.0, 1.0, 1.0]),
)
dataset = dict(tube=dict(size=128), frames=dict(length=16), crop=dict(size=112))
optim_wrapper = dict(optimizer=dict(lr=2.5e-4))
