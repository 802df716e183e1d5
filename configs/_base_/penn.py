# Penn Action as the paper uses it: without strum_guitar.
penn = dict(
    kind="single_label",
    labels=[
        "baseball_pitch", "baseball_swing", "bench_press", "bowl", "clean_and_jerk", "golf_swing",
        "jump_rope", "jumping_jacks", "pullup", "pushup", "situp", "squat", "tennis_forehand",
        "tennis_serve",
    ],
)  # fmt: skip
