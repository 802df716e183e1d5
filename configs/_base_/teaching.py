# The paper's way to learn from a few examples: statistics of the joints, and nearest neighbours.
_base_ = "runtime.py"

model = dict(type="PoseRecognizer", backbone=dict(type="MotionStatistics"))
dataset = dict(
    type="MotionDataset",
    length=30,
    augment=dict(
        flip=0.5, tempo=0.2, rotate=0.15, scale=0.1, stretch=0.4, shear=0.1, limbs=0.1, offset=0.03
    ),
)
train_dataloader = dict(batch_size=256)
val_dataloader = dict(batch_size=256)
train_cfg = dict(type="FitLoop", passes=3)
randomness = dict(seed=0)
