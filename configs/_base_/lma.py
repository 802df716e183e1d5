# BoME's LMA elements. Jump is left out, since it has only 8 positives.
model = dict(
    type="Recognizer",
    tasks=dict(
        lma=dict(
            kind="multi_label",
            labels=[
                "passive_weight", "arms_to_upper_body", "sink", "head_drop", "rhythmicity",
                "spread", "free_flow", "light_weight", "up_or_rise", "rotation",
            ],
        ),
    ),
)  # fmt: skip
