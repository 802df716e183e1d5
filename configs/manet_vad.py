# MANet with a third branch for valence, arousal and dominance, which adds mR2 and ERS.
_base_ = "manet_bold_bome.py"

model = dict(
    tasks=dict(
        vad=dict(kind="regression", labels=["valence", "arousal", "dominance"], range=(1, 10))
    ),
    heads=dict(vad=dict(type="SwinHead", pretrained=True, dropout=0.5)),
)
