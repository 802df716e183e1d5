# The paper's end-to-end variant: each window also predicts its recording's emotions.
_base_ = "st_convpose_dense.py"

model = dict(
    tasks=dict(emotion=dict(kind="multi_label", labels=_base_.emotions)),
    heads=dict(emotion=dict(type="LinearHead")),
)
dataset = dict(
    sources=[
        *_base_.dataset.sources,
        dict(_base_.interviews, type="Recordings", table="labels.csv"),
    ]
)
