"""One walk, as each tool would write it."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
from helpers import standing, write_openpose

from manet import ManetError
from manet.pose.detections import read_detections

SIZE = (640, 512)
WALK = standing(5) + np.arange(5)[:, None, None] * (3, 0, 0)
COCO = WALK[:, [0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10]]
PARTS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
NAMES = ["nose", *(f"{side}_{part}" for part in PARTS for side in ("left", "right"))]
IN_MEDIAPIPE = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]


def landmarks():
    """(frames, 33, 4): fractions of the picture, depth and visibility."""
    values = np.full((5, 33, 4), (0.5, 0.5, -0.3, 1))
    values[:, IN_MEDIAPIPE, :2] = COCO[..., :2] / SIZE
    return values


def mediapipe_array(folder):
    np.save(folder / "a.npy", landmarks())
    return folder / "a.npy"


def mediapipe_numbered(folder):
    columns = [f"{value}{joint}" for joint in range(1, 34) for value in "xyzv"]
    pd.DataFrame(landmarks().reshape(5, -1), columns=columns).to_csv(folder / "a.csv", index=False)
    return folder / "a.csv"


def mediapipe_named(folder):
    columns = [f"{value}_{name.upper()}" for name in NAMES for value in ("X", "Y", "visibility")]
    table = pd.DataFrame((COCO / (*SIZE, 1)).reshape(5, -1), columns=columns)
    table.insert(0, "time", np.arange(5) * 40)
    table.to_excel(folder / "a.xlsx", index=False)
    return folder / "a.xlsx"


def long_form(folder):
    rows = [(n, name, *COCO[n, j]) for n in range(5) for j, name in enumerate(NAMES)]
    table = pd.DataFrame(rows, columns=["frame", "landmark", "x", "y", "visibility"])
    table.to_csv(folder / "a.csv", index=False, sep=";", decimal=",")
    return folder / "a.csv"


def deeplabcut(folder):
    levels = [["DLC_resnet50"], NAMES, ["x", "y", "likelihood"]]
    columns = pd.MultiIndex.from_product(levels, names=["scorer", "bodyparts", "coords"])
    pd.DataFrame(COCO.reshape(5, -1), columns=columns).to_csv(folder / "a.csv")
    return folder / "a.csv"


def sleap(folder):
    with h5py.File(folder / "a.analysis.h5", "w") as file:
        file["tracks"] = COCO[:, ::-1, :2].T[None]
        file["node_names"] = [name.encode() for name in NAMES[::-1]]
    return folder / "a.analysis.h5"


def ultralytics(folder):
    for frame, pose in enumerate(COCO / (*SIZE, 1), 1):
        values = " ".join(f"{value:g}" for value in pose.ravel())
        (folder / f"a_{frame}.txt").write_text(f"0 0.5 0.5 0.2 0.6 {values}\n")
    return folder


def alphapose_cmu(folder):
    frames = {f"{n}.jpg": {"bodies": [{"joints": p.ravel().tolist()}]} for n, p in enumerate(WALK)}
    (folder / "a.json").write_text(json.dumps(frames))
    return folder / "a.json"


def openpose_fractions(folder):
    return write_openpose(folder, WALK / (*SIZE, 1))


def openpose_signed(folder):
    return write_openpose(folder, WALK / (*SIZE, 1) * (2, 2, 1) - (1, 1, 0))


@pytest.mark.parametrize(
    "write",
    [
        mediapipe_array,
        mediapipe_numbered,
        mediapipe_named,
        long_form,
        deeplabcut,
        sleap,
        ultralytics,
        alphapose_cmu,
        openpose_fractions,
        openpose_signed,
    ],
)
def test_each_tools_file_gives_the_walk(write, tmp_path):
    found = read_detections(write(tmp_path), size=SIZE)
    assert found.frames.tolist() == [0, 1, 2, 3, 4]
    np.testing.assert_allclose(found.joints, WALK, atol=0.01)


def test_a_column_of_times_gives_the_rate(tmp_path):
    assert read_detections(mediapipe_named(tmp_path), size=SIZE).fps == 25


def test_an_animals_joints_and_joints_in_metres_are_refused(tmp_path):
    path = deeplabcut(tmp_path)
    path.write_text(path.read_text().replace("shoulder", "paw"))
    with pytest.raises(ManetError, match="not a human body's"):
        read_detections(path)
    np.save(tmp_path / "world.npy", landmarks() - (0.5, 0.5, 0, 0))
    with pytest.raises(ManetError, match="in metres"):
        read_detections(tmp_path / "world.npy", size=SIZE)
