"""The shape of a body: correlates of Laban's spreading, sinking, rising and head drop."""

import numpy as np

from manet.measures.body import Body
from manet.measures.registered import measure
from manet.measures.signals import usual

UPRIGHT = 0.9  # the quantile of somebody's heights that is taken for their upright one


@measure("torsos")
def spread(body: Body) -> np.ndarray:
    """The mean of two widths across the picture: between the elbows, and between the wrists."""
    elbows, wrists = (np.ptp(body.both(joint)[..., 0], axis=1) for joint in ("elbow", "wrist"))
    return (elbows + wrists) / 2


@measure("torsos")
def sink(body: Body) -> np.ndarray:
    """How far the neck is below the person's upright height, over the feet or else the hips."""
    height = body["neck"][:, 1] - _floor(body)
    return (usual(height, UPRIGHT) - height).clip(0)


@measure("torsos")
def rise(body: Body) -> np.ndarray:
    """How far the nose or a wrist reaches above the median height of the person's nose."""
    floor, nose = _floor(body), body["nose"][:, 1]
    floor = floor if np.isfinite(floor).any() else body["neck"][:, 1]
    highest = np.fmax(nose, np.fmax.reduce(body.both("wrist")[..., 1], axis=1))
    return (highest - floor - usual(nose - floor, 0.5)).clip(0) + 0 * nose


@measure("torsos")
def head_drop(body: Body) -> np.ndarray:
    """How far the nose is below its upright height over the neck."""
    height = body["nose"][:, 1] - body["neck"][:, 1]
    return (usual(height, UPRIGHT) - height).clip(0)


@measure("degrees")
def lean(body: Body) -> np.ndarray:
    """The angle in the picture between the trunk and the vertical, to either side."""
    across, up = (body["neck"] - body.both("hip").mean(axis=1)).T
    return np.degrees(np.abs(np.arctan2(across, up)))


def _floor(body: Body) -> np.ndarray:
    """The height of the lower ankle, or of the hips if the ankles are mostly out of view."""
    ankle = np.fmin.reduce(body.both("ankle")[..., 1], axis=1)
    if np.isfinite(ankle).sum() > np.isfinite(body["neck"][:, 1]).sum() / 2:
        return ankle
    return 0 * np.fmin.reduce(body.both("hip")[..., 1], axis=1)
