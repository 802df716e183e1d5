# MANet (Wu et al., section 5.4): three shared stages of Video Swin-B, then a branch per task.
_base_ = "lma.py"

model = dict(
    tasks=dict(
        emotion=dict(
            kind="multi_label",
            labels=[
                "Peace", "Affection", "Esteem", "Anticipation", "Engagement", "Confidence",
                "Happiness", "Pleasure", "Excitement", "Surprise", "Sympathy", "Doubt/Confusion",
                "Disconnection", "Fatigue", "Embarrassment", "Yearning", "Disapproval", "Aversion",
                "Annoyance", "Anger", "Sensitivity", "Sadness", "Disquietment", "Fear", "Pain",
                "Suffering",
            ],
        ),
    ),
    backbone=dict(
        type="VideoSwin", arch="base", num_stages=3, pretrained="kinetics400", drop_path_rate=0.3
    ),
    heads=dict(
        emotion=dict(type="SwinHead", pretrained=True, dropout=0.5),
        lma=dict(type="SwinHead", pretrained=False, dropout=0.5, loss_weight=0.25),  # λ1
    ),
    fusion=dict(type="AddFusion", source="lma", target="emotion"),
    bridge_loss=dict(
        type="BridgeLoss",
        elements=dict(
            Sadness=["passive_weight", "arms_to_upper_body", "sink", "head_drop"],
            Happiness=[
                "rhythmicity", "spread", "free_flow", "light_weight", "up_or_rise", "rotation",
            ],
        ),
        epsilon=0.9,
        loss_weight=0.1,  # λ2
    ),
    precision="auto",
)  # fmt: skip
