# The recommended recipe, on all of Penn Action's training clips: a small network along time.
_base_ = "penn_st_convpose.py"

model = dict(backbone=dict(_delete_=True, type="TemporalConv", width=128, stages=3))
dataset = dict(
    sources=[dict(type="PennAction")],
    adjacent=None,
    augment=dict(trim=0.2, rotate=0.2, scale=0.1, stretch=0.4, shear=0.1, limbs=0.15, offset=0.03),
)
optim_wrapper = dict(optimizer=dict(lr=3e-3))
train_cfg = dict(max_epochs=40)
