# The second stream: TSN on stacks of five optical flows. `manet score RGB FLOW` fuses the two.
_base_ = "two_stream_rgb.py"

model = dict(
    backbone=dict(net=dict(in_channels=10)),
    data_preprocessor=dict(mean=[128.0] * 10, std=[32.0] * 10),
)
dataset = dict(type="FlowDataset", stack=5)
