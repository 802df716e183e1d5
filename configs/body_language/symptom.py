# Major depressive disorder or manic episode, from the same sequences. For research only.
_base_ = "stage2.py"

model = dict(
    tasks=dict(
        symptom_for_research=dict(
            kind="single_label",
            labels=["MDD", "ME"],
            columns=["symptom"],
            notice="For research, not diagnosis. Base no decision about a person on it.",
        ),
    ),
    heads=dict(emotion=None, symptom_for_research=dict(type="LinearHead", dropout=0.1)),
)
