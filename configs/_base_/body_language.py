# The paper's 14 classes (Figure 3).
upper = [
    "background", "arms_crossed", "biting_nails", "head_in_hands", "touching_face",
    "fingertips_together", "open_palm", "shoulders_back", "eye_rubbing", "hands_in_air",
]  # fmt: skip
lower = [
    "background", "locking_ankles", "walking_around", "legs_crossed", "legs_apart", "bouncing_legs",
]  # fmt: skip

# The generated interviews. Give your own rate, subjects and emotions here, or in your config.
interviews = dict(fps=30, val=["s09", "s10", "s11", "s12"])
emotions = ["background", "defensive", "anxious", "tired", "confident", "excited"]
