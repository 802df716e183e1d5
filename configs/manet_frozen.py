# MANet's branches and losses on frozen streams alone. Their features are computed once.
_base_ = ["_base_/bold_streams.py", "_base_/heads_only.py"]

statistics = dict(type="MotionStatistics", frozen=True)
model = dict(
    backbone=dict(streams=dict(body=_base_.dinov2, head=_base_.dinov2, joints=statistics)),
)
dataset = dict(
    streams=dict(
        body=dict(type="ClipDataset", tube=dict(size=168, keep_aspect=True), **_base_.stills),
        head=dict(
            type="HeadDataset",
            tube=dict(size=112),
            frames=_base_.stills.frames,
            crop=dict(size=112, area=(0.8, 1.0)),
        ),
        joints=dict(draws=7),
    ),
)
