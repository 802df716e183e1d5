# Stage 1: upper- and lower-body language in untrimmed recordings, from a few coded examples.
_base_ = ["../_base_/body_language.py", "../_base_/teaching.py"]

model = dict(
    tasks=dict(
        upper=dict(kind="single_label", labels=_base_.upper),
        lower=dict(kind="single_label", labels=_base_.lower),
    ),
    parts=dict(upper="upper", lower="lower"),
    heads=dict(upper=dict(type="KNNHead"), lower=dict(type="KNNHead")),
)
dataset = dict(
    root="data/interviews",
    sources=[dict(_base_.interviews, type="Intervals", step=0.2)],
    window=2.0,
)
bouts = dict(smooth=0.6, shortest=0.5, peak=0.7)
