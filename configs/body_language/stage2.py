# Stage 2: emotions from stage 1's sequences, by an LSTM over histograms of L = 7 and S = 3 steps.
_base_ = ["../_base_/body_language.py", "../_base_/descent.py"]

model = dict(
    type="Recognizer",
    tasks=dict(emotion=dict(kind="multi_label", labels=_base_.emotions)),
    data_preprocessor=dict(type="PlainPreprocessor"),
    backbone=dict(type="SequenceLSTM", in_channels=len(_base_.upper + _base_.lower)),
    heads=dict(emotion=dict(type="LinearHead", dropout=0.1)),
    precision="fp32",
)
dataset = dict(
    type="SequenceDataset",
    root="data/interviews",
    sources=[dict(_base_.interviews, type="Recordings", table="labels.csv")],
    sequences="work_dirs/stage1/test/sequences.csv",  # or the true ones: "intervals.csv"
    parts=dict(upper=_base_.upper, lower=_base_.lower),
    step=0.2,
    length=7,
    stride=3,
)
train_dataloader = dict(batch_size=16)
optim_wrapper = dict(optimizer=dict(lr=2e-2))
train_cfg = dict(max_epochs=60)
