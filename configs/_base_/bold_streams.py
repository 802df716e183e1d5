# BoLD and BoME as streams, with a branch for each of MANet's tasks. A config adds the body.
_base_ = ["manet.py", "runtime.py"]

dinov2 = dict(type="TransformersBackbone", name="facebook/dinov2-small", frozen=True)
stills = dict(frames=dict(type="SpreadFrames", length=3), crop=dict(size=168, area=(0.8, 1.0)))
motion = dict(
    type="MotionDataset",
    length=48,
    augment=dict(flip=0.5, trim=0.2, rotate=0.15, scale=0.1, stretch=0.3, limbs=0.1, offset=0.02),
)

model = dict(
    backbone=dict(
        _delete_=True, type="Streams", streams=dict(scene=dinov2, joints=dict(type="TemporalConv"))
    ),
    heads=dict(emotion=dict(type="ConcatHead"), lma=dict(type="ConcatHead")),
)
dataset = dict(
    type="StreamDataset",
    root="data/BOLD_public",
    sources=[dict(type="BoLD"), dict(type="BoME")],
    streams=dict(
        scene=dict(type="SceneDataset", tube=dict(size=168, person="marked"), **stills),
        joints=motion,
    ),
)
