"""`poses`: from a video, or another tool's output, to tracked joints."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from manet.inference.pose_maker import PoseMaker
from manet.recordings.finding import RecordingFiles, find_recordings
from manet.recordings.joints_table import write_joints_table
from manet.recordings.opening import PoseOptions
from manet.recordings.recording import Recording
from manet.registry import load_plugins


@dataclass(frozen=True)
class Poses:
    joints: dict[str, Path]
    failures: dict[str, str]


def poses(
    *inputs: str | Path,
    out: str | Path,
    fps: float | None = None,
    layout: str | None = None,
    size: str | None = None,
    orientation: str = "upright",
    estimator: Sequence[str] = ("balanced",),
    device: str = "cpu",
    cache_dir: str | Path | None = None,
    csv: bool = False,
    plugins: Sequence[str | Path] = (),
) -> Poses:
    """Write each recording's joints, a picture of its people, and a table for their names.

    Args:
        inputs: Videos, other tools' pose output, or folders of those.
        fps: How often a video is looked at, or the frame rate of imported poses.
        layout: The order of imported joints, where it is not evident.
        size: Like '1280x720': the picture that imported joints were found in, if that is not the
            video's, or if they are fractions of it and there is no video.
        orientation: 'y-up' for imported joints whose y axis points up, and 'any' for people who
            really are upside down or on their side.
        estimator: 'lightweight', 'balanced', 'performance', or a detector's and a pose model's
            ONNX files, for RTMPose; 'mediapipe', or a .task file. Named models are downloaded to
            `cache_dir`.
        csv: Also write <name>.joints.csv, with a row for each joint that is seen in each frame.
        plugins: Python files that register estimators of your own.

    Returns:
        By recording, the path of its `joints`, or among the `failures` what went wrong.
    """
    maker = PoseMaker(
        Path(out), PoseOptions(fps, layout, size, orientation), estimator, device, cache_dir
    )

    def make(files: RecordingFiles) -> Path:
        joints = maker.make(files)
        if csv:
            write_joints_table(joints, Recording(files.name, joints=joints))
        return joints

    load_plugins(plugins)
    return Poses(*maker.for_each(find_recordings(inputs, out=Path(out)), make, "processes"))
