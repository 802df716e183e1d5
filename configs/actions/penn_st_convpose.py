# ST-ConvPose from scratch on half of Penn Action's training clips, as in the paper's Table I.
_base_ = ["../_base_/penn.py", "../_base_/descent.py"]

model = dict(
    type="PoseRecognizer",
    tasks=dict(action=_base_.penn),
    backbone=dict(type="STConvPose", arch="resnet50", order="ntu", size=32),
    heads=dict(action=dict(type="LinearHead", dropout=0.2, loss=dict(label_smoothing=0.1))),
)
dataset = dict(
    type="MotionDataset",
    root="data/Penn_Action",
    sources=[dict(type="PennAction", share=0.5, draw=0)],
    length=32,
    adjacent=5,
    augment=dict(flip=0.5, trim=0.15, rotate=0.15, stretch=0.2, limbs=0.1),
    test_mirror=True,
)
