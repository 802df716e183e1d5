# Untrimmed recordings: six examples of each action, and of background, from five subjects.
_base_ = "../_base_/teaching.py"

labels = [
    "background", "walk", "sitDown", "standUp", "pickUp", "carry", "throw", "push", "pull",
    "waveHands", "clapHands",
]  # fmt: skip
model = dict(
    tasks=dict(action=dict(kind="single_label", labels=labels)),
    heads=dict(action=dict(type="KNNHead")),
)
val = ["s06", "s07", "s08", "s09", "s10"]
dataset = dict(
    root="data/utkinect",
    sources=[dict(type="Intervals", fps=60, val=val, complete=True, examples=6, draw=0)],
    window=2.0,
)
bouts = dict(smooth=0.6, shortest=0.5, peak=0.7)
