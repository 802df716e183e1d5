# MANet, with frozen DINOv2 on the scene and a small network on the joints beside its Video Swin.
_base_ = ["_base_/bold_streams.py", "_base_/schedule.py"]

swin = dict(
    type="VideoSwin", arch="base", num_stages=3, pretrained="kinetics400", drop_path_rate=0.3
)
model = dict(backbone=dict(streams=dict(body=swin)))
dataset = dict(streams=dict(body=dict(type="ClipDataset", frames=dict(length=48, stride=2))))
