"""One generated clip: its video and its joints file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from manet.pose.skeleton import JOINTS
from manet.synthetic.movement import RATE, perform
from manet.synthetic.ratings import Ratings
from manet.synthetic.render import Look, paint
from manet.video.codec import h264_writer

HEIGHT, WIDTH_PER_PERSON = 96, 88
LEGS = [i for i, name in enumerate(JOINTS) if name.endswith(("knee", "ankle"))]


@dataclass(frozen=True)
class Scene:
    clip: str  # 003/<film>.mp4/<nnnn>.mp4
    frames: int
    film_frame: int  # the number of its first frame in the film
    people: list[Ratings]  # by person id
    seed: int
    lamp: bool | None = None  # whether one is lit, too far to the side to be in anybody's tube


def write_scene(root: Path, scene: Scene) -> None:
    rng = np.random.default_rng(scene.seed)
    width = WIDTH_PER_PERSON * (len(scene.people) + (scene.lamp is not None))
    wall = rng.integers(15, 60, 3) + np.linspace(0, 25, HEIGHT)[:, None, None]
    video = np.broadcast_to(wall.astype(np.uint8), (scene.frames, HEIGHT, width, 3)).copy()
    if scene.lamp:
        video[:, 16:48, -32:-4] = (255, 240, 170)
    rows = []
    places = rng.permutation(len(scene.people))
    for person, (ratings, place) in enumerate(zip(scene.people, places, strict=True)):
        height, look = rng.uniform(50, 62), Look.draw(rng)
        joints = perform(ratings.levels, scene.frames, rng) * (height, -height, 1)
        drift = np.linspace(rng.uniform(-5, 5), rng.uniform(-5, 5), scene.frames)
        joints[..., 0] += (place + 0.5) * WIDTH_PER_PERSON + drift[:, None]
        joints[..., 1] += HEIGHT - rng.uniform(4, 12)
        for frame, pose in zip(video, joints, strict=True):
            paint(frame, pose, height, look)
        rows.append(_detections(scene, person, joints[..., :2], rng))

    table = np.concatenate(rows)
    video_path = root / "videos" / scene.clip
    joints_path = (root / "joints" / scene.clip).with_suffix(".npy")
    for path in (video_path, joints_path):
        path.parent.mkdir(parents=True, exist_ok=True)
    np.save(joints_path, table[np.argsort(table[:, 0], kind="stable")])
    with h264_writer(video_path, width, HEIGHT, rate=RATE) as write:
        for frame in video:
            write(frame)


def _detections(
    scene: Scene, person: int, points: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(N, 56) rows as a pose estimator leaves them: jittered, with joints and frames missing."""
    confidence = rng.uniform(0.5, 1, (*points.shape[:2], 1))
    joints = np.concatenate([points + rng.normal(0, 0.3, points.shape), confidence], axis=2)
    joints[rng.random(points.shape[:2]) < 0.01] = 0
    if rng.random() < 0.1:
        joints[rng.integers(scene.frames) :][:4, LEGS] = 0
    seen = np.ones(scene.frames, bool)
    if rng.random() < 0.3:
        # Person 0 is in the first frame, which is how BoLD's files give away where a clip starts.
        seen[rng.integers(int(person == 0), scene.frames) :][: rng.integers(2, 9)] = False
    frames = scene.film_frame + np.arange(scene.frames)
    table = np.column_stack(
        [frames, np.full(scene.frames, person), joints.reshape(scene.frames, -1)]
    )
    return table[seen]
