# Six examples of each Penn action, by the default way of teaching.
_base_ = ["../_base_/penn.py", "../_base_/teaching.py"]

model = dict(tasks=dict(action=_base_.penn), heads=dict(action=dict(type="KNNHead")))
dataset = dict(
    root="data/Penn_Action",
    sources=[dict(type="PennAction", examples=6, draw=0)],
    augment=dict(tempo=0, trim=0.15),
)
train_cfg = dict(passes=24)
