"""What each stream shows of a sample, stored features, and soft and weighted labels."""

import numpy as np
import pytest
from helpers import MOOD, dataset, standing, write_poses, write_video

from manet import ManetError
from manet.datasets.batches import collate
from manet.datasets.dataset import read_split
from manet.datasets.inputs import footage
from manet.datasets.readers.bold import CATEGORIES
from manet.datasets.readers.bome import ELEMENTS, TRAIN_TABLE
from manet.tasks import Task

STILL = dict(frames=dict(type="SpreadFrames", length=2), crop=dict(size=120))
PIXELS = {
    name: dict(type=kind, tube=dict(size=120, **tube), **STILL)
    for name, kind, tube in (
        ("body", "ClipDataset", {}),
        ("head", "HeadDataset", {}),
        ("marked", "SceneDataset", {}),
        ("hidden", "SceneDataset", dict(person="hidden")),
    )
}


@pytest.fixture
def root(tmp_path):
    """A white head over a blue body, in a green room. Nobody saw b's face."""
    frame = np.full((600, 600, 3), (0, 200, 0), np.uint8)
    frame[135:180, 278:322], frame[200:460, 265:335] = 255, (0, 0, 255)
    for name in "ab":
        write_video(tmp_path / f"videos/{name}.mp4", [frame] * 6)
        joints = standing(6)
        joints[:, [0, 14, 15, 16, 17]] *= name == "a"
        write_poses(tmp_path / f"joints/{name}.npy", joints)
    (tmp_path / "annotations").mkdir()
    (tmp_path / "annotations/val.csv").write_text("video,happy,sad\na.mp4,1,0\nb.mp4,0,1\n")
    return tmp_path


def streams(root, streams, **options):
    sources = [dict(type="OwnTable")]
    return dataset(
        "StreamDataset", root, sources, MOOD, "val", streams=streams, cache_dir=root, **options
    )


@pytest.mark.parametrize("cache", [False, True])
def test_each_stream_shows_its_part_from_one_decoding(root, cache, monkeypatch):
    data, decoded = streams(root, PIXELS, cache=cache), []
    decode = footage.decode
    monkeypatch.setattr(footage, "decode", lambda *args: decoded.append(1) or decode(*args))
    monkeypatch.setattr(footage, "parallel_map", lambda work, jobs, _: [*map(work, jobs)])
    data.input.fill_cache(data.contents[:1])
    seen = {name: item["views"][0, 0].astype(int) for name, item in data[0]["streams"].items()}
    assert len(decoded) == 1

    def is_near(pixel, colour):
        return np.abs(pixel - colour).max() < 30

    assert is_near(seen["body"][70, 60], (0, 0, 255))
    assert is_near(seen["head"][60, 60], 255) and is_near(seen["head"][5, 5], (0, 200, 0))
    assert 0.35 < (seen["head"].min(axis=2) > 200).mean() < 0.7
    # The joints span 265 to 335 across, so with the margin the box starts at 253, or 51 of 120.
    assert seen["marked"][60, 50:53, 0].max() > 120 and is_near(seen["marked"][60, 60], (0, 0, 255))
    assert is_near(seen["hidden"][60, 60], (124, 116, 104)) and is_near(
        seen["hidden"][9, 9], (0, 200, 0)
    )


def test_a_face_that_is_never_seen_is_masked_but_a_lost_file_is_a_fault(root):
    data = streams(root, PIXELS)
    assert "1 samples lack head, which is masked." in data.notes
    batch = collate([data[1], data[0]])["inputs"]
    assert batch["head"]["weights"].tolist() == [[0], [1]] and len(batch["body"]["views"]) == 2
    (root / "videos/b.mp4").unlink()
    both = dict(body=PIXELS["body"], joints=dict(type="MotionDataset"))
    assert "b.mp4 does not exist" in streams(root, both).faults[0]
    assert [list(each) for each in streams(root, both, optional=True).contents] == [
        [*both],
        ["joints"],
    ]


def test_stored_features_are_joined_by_key_and_column_name(root):
    text = dict(text=dict(type="FeatureDataset", file="text.csv"), body=PIXELS["body"])
    (root / "text.csv").write_text("f10;Video;f2;person\n7;c.mp4;7;\n1,5;a;2;0\n")
    assert [each.get("text", np.zeros(0)).tolist() for each in streams(root, text).contents] == [
        [2, 1.5],
        [],
    ]
    (root / "text.csv").write_text("video,start_frame,end_frame,f\na.mp4,0,5,3\nb.mp4,0,1,4\n")
    assert [each.get("text") for each in streams(root, text).contents] == [3, None]
    (root / "text.csv").write_text("video,f\na.mp4,1\na.mp4,2\n")
    with pytest.raises(ManetError, match="two different rows"):
        streams(root, text)
    (root / "text.csv").write_text("video,f\nc.mp4,1\n")
    with pytest.raises(ManetError, match="No row has the stream text"):
        streams(root, text)


def test_soft_targets_and_weights_leave_the_labels_hard(tmp_path):
    (folder := tmp_path / "annotations").mkdir()
    rows = [
        f"003/f.mp4/{i}.mp4,0,0,9,0.7,0.2{',0' * 24},5,5,5,0,0,0,{c}"
        for i, c in enumerate((0.9, 0.3))
    ]
    (folder / "train.csv").write_text("\n".join(rows))
    (folder / TRAIN_TABLE).write_text(
        f"vidID,personID,{','.join(ELEMENTS)}\n003/f.mp4/0.mp4,0,4,1,0{',0' * 8}"
    )
    tasks = {
        "e": Task("e", "multi_label", CATEGORIES[:2]),
        "m": Task("m", "multi_label", ELEMENTS[:3]),
    }
    both = dict(soft=True, weighted=True)
    sources = [dict(type="BoLD", **both), dict(type="BoME", hold_out_bold=False, **both)]
    first, second = read_split(dict(root=tmp_path, sources=sources), tasks, "train").samples
    assert [first.labels[name].tolist() for name in "em"] == [[1, 0], [1, 1, 0]]
    assert [*first.targets["e"], *first.targets["m"]] == pytest.approx([0.7, 0.2, 1, 0.625, 0])
    assert [first.weights["e"][0], second.weights["e"][0]] == pytest.approx([1.5, 0.5])
    assert first.weights["m"] == pytest.approx([1.6, 0.4, 1])
