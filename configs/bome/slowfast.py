# Table 2: SlowFast-R101 from Kinetics-400, 1 × 32 frames in training and 10 windows at test.
_base_ = "../_base_/bome.py"

name = "slowfast_r101_8xb8-8x8x1-256e_kinetics400-rgb"
pathway = dict(type="resnet3d", depth=101, conv1_stride_t=1, pool1_stride_t=1)
model = dict(
    backbone=dict(
        type="ClipBackbone",
        net=dict(
            type="mmaction.ResNet3dSlowFast",
            resample_rate=4,
            speed_ratio=4,
            channel_ratio=8,
            slow_pathway=dict(
                pathway, lateral=True, fusion_kernel=7, conv1_kernel=(1, 7, 7), inflate=(0, 0, 1, 1)
            ),
            fast_pathway=dict(pathway, lateral=False, base_channels=8, conv1_kernel=(5, 7, 7)),
        ),
        out_channels=2048 + 256,
        pretrained=f"https://download.openmmlab.com/mmaction/v1.0/recognition/slowfast/{name}/"
        f"{name}_20220901-9c0e09bd.pth",
    ),
)
dataset = dict(
    frames=dict(type="StridedFrames", length=32, stride=2, test_views=10),
    crop=dict(type="CropAndFlip", size=224, test_size=256),
)
val_dataloader = dict(batch_size=1)
