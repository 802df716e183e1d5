"""Stand-in data for timing: real footage, a made-up person, and BoLD's real rows."""

import csv
import os
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np

from manet.datasets.readers import bold, bome
from manet.io.files import write_csv
from manet.video.codec import decode
from manet.video.probe import probe


def write_clip(source: Path, path: Path, frames: int, height: int = 360) -> None:
    """The source at 16:9 as ordinary H.264, over and over if it is too short."""
    size = (height * 16 // 9, height)
    path.parent.mkdir(parents=True, exist_ok=True)
    wanted = range(min(frames, probe(source).frames))
    images = (cv2.resize(image, size) for _, image in decode(source, wanted))
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, width=size[0], height=height)
        for image in islice(cycle(images), frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())


def repeat_video(source: Path, path: Path, times: int) -> None:
    """Without encoding it again."""
    with av.open(source) as clip, av.open(str(path), "w") as container:
        stream = container.add_stream_from_template(original := clip.streams.video[0])
        for turn in range(times):
            clip.seek(0)
            for packet in clip.demux(original):
                if packet.pts is not None and packet.dts is not None:
                    shift = turn * (original.duration or 0)
                    packet.pts, packet.dts, packet.stream = (
                        packet.pts + shift,
                        packet.dts + shift,
                        stream,
                    )
                    container.mux(packet)


def write_people(path: Path, frames: int, height: int = 360, people: int = 1) -> None:
    """Joints in a box of 60% of the frame's height, which drifts across its middle."""
    frame, person = np.indices((frames, people)).reshape(2, -1)
    joints = np.ones((len(frame), 18, 3), np.float32)
    spread = np.linspace(0, 1, 18)
    left = 0.35 + 0.1 * frame / frames - 0.02 * person
    joints[..., 0] = (left[:, None] + 0.2 * np.roll(spread, 7)) * height * 16 / 9
    joints[..., 1] = (0.2 + 0.6 * spread) * height
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, np.column_stack([frame, person, joints.reshape(-1, 54)]).astype(np.float32))


def write_bold_tree(lists: Path, source: Path, root: Path, rows: dict[str, int | None]) -> None:
    """The first `rows` of BoLD's tables, with every clip a link to one. Each tenth is in BoME."""
    tables = {}
    for split, name in bold.TABLES.items():
        with (lists / name).open(newline="") as file:
            tables[split] = list(islice(csv.reader(file), rows.get(split, 1)))
        write_csv(root / "annotations" / name, tables[split])
    everything = [row for table in tables.values() for row in table]
    write_clip(source, root / "clip.mp4", 300)
    write_people(root / "clip.npy", 300, people=1 + max(int(row[1]) for row in everything))
    for clip in {row[0] for row in everything}:
        for folder, suffix in (("videos", ".mp4"), ("joints", ".npy")):
            (link := root / folder / clip).parent.mkdir(parents=True, exist_ok=True)
            os.link(root / f"clip{suffix}", link.with_suffix(suffix))
    rng = np.random.default_rng(0)
    for split, name in (("train", bome.TRAIN_TABLE), ("val", bome.VAL_TABLE)):
        people = dict.fromkeys((row[0], row[1]) for row in tables[split][::10])
        coded = [(*who, *rng.integers(2, size=len(bome.ELEMENTS))) for who in people]
        write_csv(root / "annotations" / name, [("vidID", "personID", *bome.ELEMENTS), *coded])
