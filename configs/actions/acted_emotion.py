# Seven acted moods. One content is left out, so the mood must be read from an unseen movement.
_base_ = "../_base_/teaching.py"

moods = ["angry", "happy", "normal", "not-confident", "proud", "sad", "tired"]
model = dict(
    tasks=dict(emotion=dict(kind="single_label", labels=moods)),
    heads=dict(emotion=dict(type="KNNHead")),
)
dataset = dict(
    root="data/acted_emotion",
    sources=[dict(type="Recordings", table="labels.csv", fps=30, group="content", val=["walk"])],
    augment=dict(tempo=0, trim=0.15),
)
train_cfg = dict(passes=24)
