# Table 2: Video Swin-B from Kinetics-400, 1 × 32 frames in training and 4 windows at test.
_base_ = "../_base_/bome.py"

model = dict(
    backbone=dict(type="VideoSwin", arch="base", pretrained="kinetics400", drop_path_rate=0.3)
)
dataset = dict(frames=dict(type="StridedFrames", length=32, stride=2, test_views=4))
