"""Real files, in the shapes that public bug reports describe."""

import tarfile

import numpy as np
import pytest

import manet
from manet import ManetError
from manet.coding.formats import read_coding


@pytest.fixture(scope="module")
def brought(real_data, tmp_path_factory):
    """The files, with a model `m.pth` and its `results` for two recordings of other people."""
    root = tmp_path_factory.mktemp("brought")
    for name in ("as_users_bring", "utkinect"):
        with tarfile.open(real_data / f"{name}.tar.gz") as archive:
            archive.extractall(root, filter="data")
    folder, joints = root / "as_users_bring", root / "utkinect/joints"
    manet.teach(folder / "train.csv", poses=joints, out=folder / "m.pth", fps=60)
    held_out = joints / "s09_e01.npy", joints / "s10_e01.npy"
    manet.predict(folder / "m.pth", *held_out, out=folder / "results", fps=60)
    return folder


def score(folder, coding, results="results", **options):
    return manet.score(folder / results, labels=folder / coding, **options)


@pytest.mark.parametrize(
    ("coding", "options", "alike"),
    [
        ("boris/order1.csv", {}, "boris/order2.csv"),
        ("elan/dyad.eaf", {"tiers": ["gesture_B"], "recording": "s10"}, "control.csv"),
        ("elan/s10_e01.txt", {}, "control.csv"),
        ("other_tables/datavyu.csv", {"recording": "s10_e01"}, "control.csv"),
    ],
)
def test_a_coding_scores_the_same_in_any_shape(brought, coding, options, alike):
    assert score(brought, coding, **options) == pytest.approx(score(brought, alike), nan_ok=True)


@pytest.mark.parametrize(
    ("coding", "message"),
    [
        ("elan/dyad.eaf", "Say with --recording"),
        ("other_tables/datavyu.csv", "with --recording"),
        ("other_tables/ms.csv", "is outside s10_e01"),
        ("other_tables/excel.csv", "is outside s10_e01"),
    ],
)
def test_a_coding_that_would_score_wrongly_is_refused(brought, coding, message):
    with pytest.raises(ManetError, match=message):
        score(brought, coding)


def test_boris_workbook_agrees_with_its_project(brought):
    exported, stored = (
        {(row.coder, row.person, row.label, row.start, row.end) for row in read_coding(path)}
        for path in (brought / "boris/export.xlsx", brought / "boris/project.boris")
    )
    assert exported and exported <= stored


def test_a_late_picture_scores_as_the_control(brought):
    joints, video = brought.parent / "utkinect/joints/s10_e01.npy", "late_picture/s10_e01.mp4"
    manet.predict(brought / "m.pth", brought / video, poses=joints, out=brought / "late")
    late, control = score(brought, "late_picture/boris.csv", "late"), score(brought, "control.csv")
    assert late == pytest.approx(control, nan_ok=True, abs=0.1)


def test_poses_at_a_lower_rate_span_their_video(brought):
    found = manet.predict(brought / "m.pth", brought / "lower_rate", out=brought / "low", fps=8)
    assert (found.timeline.start.min(), found.timeline.end.max()) == pytest.approx(
        (0, 3.7), abs=0.1
    )


def test_each_tools_poses_are_imported(brought, real_data, tmp_path):
    video, tools = real_data / "videos/treadmill.mp4", brought / "pose_tools"
    first, *others = (
        np.load(manet.poses(video, path, out=tmp_path / path.name).joints["treadmill"])
        for path in (tools / "alphapose-results.json", tools / "yolo", *tools.glob("*DLC*"))
    )
    for table in others:
        assert np.median(np.abs(table - first)) < 0.1
    wide, array = (
        np.load(*manet.poses(path, out=tmp_path, fps=29.97, size="720x480").joints.values())
        for path in (tools / "mediapipe_wide.csv", tools / "mediapipe33.npy")
    )
    np.testing.assert_allclose(wide, array[: len(wide)], atol=0.5)
    assert [*manet.poses(brought / "pose2sim", out=tmp_path).joints] == ["cam01"]
