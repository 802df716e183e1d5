# J-HMDB's 21 actions, from an own table.
_base_ = "runtime.py"

model = dict(
    type="Recognizer",
    tasks=dict(
        action=dict(
            kind="single_label",
            labels=[
                "brush_hair", "catch", "clap", "climb_stairs", "golf", "jump", "kick_ball", "pick",
                "pour", "pullup", "push", "run", "shoot_ball", "shoot_bow", "shoot_gun", "sit",
                "stand", "swing_baseball", "throw", "walk", "wave",
            ],
        ),
    ),
    heads=dict(action=dict(type="LinearHead", dropout=0, loss=dict(label_smoothing=0.1))),
)  # fmt: skip
dataset = dict(type="ClipDataset", root="data/jhmdb", sources=[dict(type="OwnTable")])

param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=60),
    dict(type="CosineAnnealingLR", by_epoch=False),
]
# val.csv is split 1's test set, so it is scored only at the end.
train_cfg = dict(by_epoch=True, val_interval=1000)
randomness = dict(seed=0)
