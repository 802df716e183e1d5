"""Generated interviews: joints, a complete coding, and each recording's emotions and symptom."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from manet.coding.interval import NOT_VISIBLE
from manet.io.files import write_csv
from manet.pose.track import Track, write_tracks
from manet.synthetic.folder import generate_once
from manet.synthetic.seated import GESTURES, RATE, perform

# Made up for the demo: what each emotion makes likelier, and the emotions of each symptom.
SIGNS = {
    "defensive": ("arms_crossed", "legs_crossed"),
    "anxious": ("biting_nails", "touching_face", "locking_ankles"),
    "tired": ("head_in_hands", "eye_rubbing"),
    "confident": ("fingertips_together", "shoulders_back", "legs_apart"),
    "excited": ("hands_in_air", "open_palm", "bouncing_legs", "walking_around"),
}
SYMPTOMS = {"MDD": (0.45, 0.45, 0.6, 0.05, 0.03), "ME": (0.1, 0.2, 0.03, 0.55, 0.7)}
WAIST_UP = 6  # Every sixth subject is filmed without hips and legs.
Rows = list[list[object]]


def generate_interviews(
    root: Path, subjects: int = 12, recordings: int = 12, seconds: int = 30, seed: int = 0
) -> None:
    """Write joints/, intervals.csv and labels.csv to `root`, unless they are there already."""
    notice = f"interviews, {subjects} × {recordings} of {seconds} s, seed {seed}"
    generate_once(root, notice, partial(_write, subjects, recordings, seconds * RATE, seed))


def _write(subjects: int, recordings: int, frames: int, seed: int, root: Path) -> None:
    rng = np.random.default_rng(seed)
    intervals: Rows = [["recording", "subject", "part", "label", "start_frame", "end_frame"]]
    labels: Rows = [["recording", "subject", "end_frame", *SIGNS, "symptom"]]
    (root / "joints").mkdir(parents=True)
    for number in range(1, subjects + 1):
        subject, waist_up = f"s{number:02d}", number % WAIST_UP == 0
        build = rng.uniform(0.9, 1.1, 3) * rng.uniform(90, 160) * (1, -1, 1)
        for take in range(recordings):
            name, symptom = f"{subject}_{take:02d}", str(rng.choice(list(SYMPTOMS)))
            felt = dict(zip(SIGNS, rng.random(len(SIGNS)) < SYMPTOMS[symptom], strict=True))
            likely = {sign for emotion, signs in SIGNS.items() if felt[emotion] for sign in signs}
            bouts = {part: _script(part, likely, frames, rng) for part in GESTURES}
            gestures = [(GESTURES[p][g], a, b) for p, script in bouts.items() for g, a, b in script]
            camera = Rotation.from_euler("yx", (rng.uniform(-0.5, 0.5), rng.uniform(0, 0.2)))
            places = perform(gestures, frames, rng) @ camera.as_matrix().T * build
            write_tracks(root / "joints" / f"{name}.npy", {0: _detections(places, waist_up, rng)})

            bouts["lower"] = [(NOT_VISIBLE, 0, frames)] if waist_up else bouts["lower"]
            for part, script in bouts.items():
                script = script or [("background", 0, frames)]
                intervals += [[name, subject, part, label, a, b - 1] for label, a, b in script]
            labels.append([name, subject, frames - 1, *map(int, felt.values()), symptom])
    write_csv(root / "intervals.csv", intervals)
    write_csv(root / "labels.csv", labels)


def _script(
    part: str, likely: set[str], frames: int, rng: np.random.Generator
) -> list[tuple[str, int, int]]:
    """Bouts of 2 to 5 seconds with rests between, mostly of the likely gestures."""
    names = [*GESTURES[part], ""]
    chances = np.array([1 if name in likely else 0.015 if name else 0.3 for name in names])
    bouts, start = [], int(rng.uniform(0, 2) * RATE)
    while (stop := start + int(rng.uniform(2, 5) * RATE)) <= frames:
        if name := str(rng.choice(names, p=chances / chances.sum())):
            bouts.append((name, start, stop))
        start = stop + int(rng.uniform(1, 2.5) * RATE)
    return bouts


def _detections(places: np.ndarray, waist_up: bool, rng: np.random.Generator) -> Track:
    """Joints as a pose estimator leaves them: jittered, with some joints missed or wrong."""
    shape = places.shape[:2]
    points = places[..., :2] + (640, 400) + rng.normal(0, 1.5, (*shape, 2))
    points += (rng.random((*shape, 1)) < 0.002) * rng.normal(0, 150, (*shape, 2))
    joints = np.dstack([points, rng.uniform(0.5, 1, shape)])
    joints[rng.random(shape) < 0.02] = 0
    joints[:, 8:14] *= not waist_up
    return Track(np.arange(len(joints)), joints)
