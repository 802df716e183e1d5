"""Each measure against a value worked by hand. The figure's torso is 100 pixels."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import standing, write_people
from scipy.ndimage import gaussian_filter1d

import manet
from manet.measures.registered import all_measures
from manet.measures.tables import Layout
from manet.pose.skeleton import JOINTS, OTHER_SIDE, mirrored
from manet.pose.track import Track
from manet.recordings.recording import Recording
from manet.registry import MEASURES

NOSE, NECK, RIGHT_WRIST, LEFT_WRIST, LEFT_KNEE = 0, 1, 4, 7, 12
UPPER = [*range(8), *range(14, 18)]


def measured(*people, fps=30, bin=None):
    tracks = {i: Track.of(joints) for i, joints in enumerate(people)}
    layout = Layout(all_measures(), bin, by_bout=False)
    rows = layout.rows(Recording("r", fps=fps, known_tracks=tracks), {})
    tables = [pd.DataFrame(own, columns=layout.header(i)) for i, own in enumerate(rows)]
    return tables[len(people) - 1] if bin else tables[len(people) - 1].iloc[0]


def figure(seconds=20, fps=30):
    return standing(seconds * fps), np.arange(seconds * fps) / fps


def circling(hertz=1.0, fps=30, radius=30):
    joints, t = figure(fps=fps)
    angle = 2 * np.pi * hertz * t
    joints[:, LEFT_WRIST, :2] += radius * np.c_[np.cos(angle), np.sin(angle)]
    return joints


def jittered(joints, pixels=2):
    return joints + np.random.default_rng(0).normal(0, pixels, joints.shape) * (1, 1, 0)


def during(t, start, end):
    """Rises to 1 in the second around `start` and falls likewise, so its area is their gap."""
    return (np.clip(t - start + 0.5, 0, 1) - np.clip(t - end + 0.5, 0, 1))[:, None]


def turned(joints, degrees, about, which):
    angle = np.radians(degrees) + np.zeros((len(joints), 1))
    x, y = (joints[:, which, :2] - about).transpose(2, 0, 1)
    rotated = np.dstack(
        [x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle)]
    )
    joints[:, which, :2] = rotated + about
    return joints


def test_a_circling_wrist():
    found, speed = measured(circling(1.25)), 2 * np.pi * 1.25 * 0.3
    assert (found.movement, found.movement_arms) == pytest.approx((speed / 12, speed / 4), rel=0.02)
    assert max(found.movement_head, found.movement_trunk, found.movement_legs) < 0.005
    assert (found.smoothness, found.rhythmicity) == pytest.approx((1, 1), abs=0.05)
    assert found.rhythm_frequency == pytest.approx(1.25, rel=0.01) and found.stillness == 0


def test_two_swings_are_less_smooth_than_one():
    joints, t = figure()
    joints[:, LEFT_WRIST, 0] += 40 * np.sin(np.pi * t) + 5 * np.sin(4 * np.pi * t)
    speed, acceleration, jerk = (40**2 * 0.5**n + 5**2 * 2**n for n in (2, 4, 6))
    expected = acceleration / np.sqrt(speed * jerk)
    assert measured(joints).smoothness == pytest.approx(expected, rel=0.05)


def test_a_standing_figure():
    found = measured(standing(300))
    assert (found.spread, found.stillness, found.seen) == (0.7, 1, 1)
    zero = "movement sink rise head_drop lean rotation rhythmicity hand_to_face hands_together"
    assert not found[[*zero.split(), "arms_to_upper_body", "leg_bounce"]].any()
    assert found[["smoothness", "rhythm_frequency"]].isna().all()


@pytest.mark.parametrize(
    ("name", "which", "move", "expected"),
    [
        ("spread", [LEFT_WRIST], (80, -80), 0.7 + 0.4 / 4),
        ("sink", [*UPPER, 8, 11], (0, 20), 0.2 / 4),
        ("head_drop", [NOSE], (0, 20), 0.2 / 4),
        # The wrist starts 1.45 torsos under the nose. On each ramp it is over it for 0.6 of 2.05.
        ("rise", [LEFT_WRIST], (30, -205), 0.6 * (4 + 0.6 / 2.05) / 20),
        # It comes within 0.4 torsos for the last 40 pixels of each ramp.
        ("hand_to_face", [LEFT_WRIST], (-35, -145), (4 + 2 * 40 / np.hypot(35, 145)) / 20),
        ("arms_to_upper_body", [LEFT_WRIST], (-35, -80), (4 + 2 * 40 / np.hypot(35, 80)) / 20),
        ("hands_together", [LEFT_WRIST], (-70, 0), (4 + 2 * 30 / 70) / 20),
    ],
)
def test_a_posture_that_is_held_for_a_quarter_of_the_time(name, which, move, expected):
    joints, t = figure()
    joints[:, which, :2] += (during(t, 5, 10) * move)[:, None]
    assert measured(joints)[name] == pytest.approx(expected, rel=0.03)


def test_leaning_turning_and_bouncing():
    assert measured(turned(standing(60), 20, (300, 300), UPPER)).lean == pytest.approx(20, rel=0.01)
    joints, t = figure()
    joints[..., 0] = 300 + (joints[..., 0] - 300) * np.cos(np.pi * t / 2)[:, None]
    assert measured(joints).rotation == pytest.approx(90, rel=0.05)
    joints, t = figure(60)
    joints[:, LEFT_KNEE, 1] += 4 * np.sin(2 * np.pi * 5 * t) * (t < 30)
    assert measured(jittered(joints, 1)).leg_bounce == pytest.approx(0.5, abs=0.03)
    assert measured(jittered(standing(1800))).leg_bounce < 0.03


def lively(fps):
    joints, t = figure(24, fps)
    wave = np.sin(2 * np.pi * t)[:, None]
    joints[:, LEFT_WRIST, :2] += during(t, 2, 6) * (-35, -145) + during(t, 8, 11) * (-70, 0)
    joints[:, [3, RIGHT_WRIST], :2] += (during(t, 12, 22) * (wave - 1) * (30, 10))[:, None]
    joints[:, NOSE, 1:2] += 15 * during(t, 14, 18)
    joints[:, LEFT_WRIST, :2] += during(t, 19, 22) * (20, -200)
    joints[:, LEFT_KNEE, 1] += 4 * np.sin(2 * np.pi * 4 * t) * during(t, 1, 8)[:, 0]
    joints[:, [2, 5], 0] += during(t, 15, 18) * (20, -20)
    return turned(joints, 25 * during(t, 9, 13), (300, 300), UPPER)


def test_the_camera_and_the_frame_rate_hardly_matter():
    names, joints = list(all_measures()), lively(60)
    plain = measured(joints, fps=60)[names].astype(float)
    assert (plain > 0).all()
    for changed in (joints * (3, 3, 1), joints + np.array((500, 70, 0)), mirrored(joints)):
        assert measured(changed, fps=60)[names].tolist() == pytest.approx(plain.tolist(), rel=0.02)
    slow = measured(lively(15), fps=15)[names].to_dict()
    assert slow == pytest.approx(plain.to_dict(), rel=0.1)


@pytest.mark.parametrize("fps", [10, 15, 25, 60])
def test_jitter_is_not_movement(fps):
    still, moving = (
        measured(jittered(j), fps=fps) for j in (standing(20 * fps), circling(fps=fps))
    )
    assert still.movement < moving.movement / 8 and still.stillness > 0.9
    assert moving.movement == pytest.approx(2 * np.pi * 0.3 / 12, rel=0.1)
    assert still.rhythmicity < 0.1 and still.rotation < 2


@pytest.mark.parametrize(("fps", "hertz"), [(5, 1), (10, 2.5)])
def test_movement_in_sparse_frames_is_not_jitter(fps, hertz):
    found = measured(jittered(circling(hertz, fps), 1), fps=fps)
    assert found.movement == pytest.approx(2 * np.pi * hertz * 0.3 / 12, rel=0.15)


def test_swapped_sides_and_folded_shoulders_are_no_turns():
    joints = jittered(standing(200), 1)
    joints[20::20] = joints[20::20][:, OTHER_SIDE]
    assert measured(joints, fps=10).movement < 0.01
    joints[10::20, [2, 5], 0] = 300
    assert measured(joints, fps=10).rotation < 2


def test_a_pan_a_zoom_and_a_cut_are_not_movement():
    joints, t = figure()
    joints[t >= 10, 3:5, :2] += (-50, -60)  # The other camera sees the arm elsewhere.
    joints[t >= 10, :, :2] = joints[t >= 10, :, :2] * 1.8 - 100
    joints[..., :2] = joints[..., :2] * (1 + t / 30)[:, None, None] + 90 * np.sin(t)[:, None, None]
    found = measured(joints)
    assert found.movement < 0.005 and found.sink < 0.01 and found.seen > 0.99


def test_what_is_not_seen_is_empty():
    joints, t = figure()
    joints[:, 8:14], joints[(t >= 10) & (t < 15)] = 0, 0
    found = measured(joints, bin=5)
    assert found.start.tolist() == [0, 5, 10, 15] and found.seen.tolist() == [1, 1, 0, 1]
    assert found[["movement_legs", "lean", "sink", "leg_bounce"]].isna().all(axis=None)
    assert found.movement.isna().tolist() == [False, False, True, False]
    assert not found.movement_legs_seen.any() and found.spread[0] == pytest.approx(0.7, rel=0.05)


@pytest.mark.parametrize("frames", [1, 2, 6, 40])
def test_a_glimpse_gives_a_row(frames):
    assert measured(jittered(standing(frames)), bin=1).seen.between(0, 1).all()


def fidgeting(seed, delay=0.0, seconds=240):
    drive = gaussian_filter1d(np.random.default_rng(seed).normal(size=30 * seconds), 12)
    joints = standing(30 * seconds)
    joints[:, LEFT_WRIST, 0] += 150 * np.roll(drive, round(30 * delay))
    return jittered(joints, 0.5)


def test_synchrony_finds_a_known_lag_and_is_at_chance_for_strangers():
    apart = np.array((250, 0, 0))
    found = measured(fidgeting(0), fidgeting(0, delay=1.3) + apart)
    assert (found.distance, found.lag) == pytest.approx((2.5, 1.3), abs=0.02)
    assert (
        found.peak > 0.9 > 0.2 > found.peak_surrogate
        and found.synchrony > found.synchrony_surrogate
    )
    strangers = measured(fidgeting(0), fidgeting(1) + apart)
    assert strangers.synchrony == pytest.approx(strangers.synchrony_surrogate, rel=0.15)
    assert strangers.peak < 0.2


def test_windowed_correlations_are_numpys():
    from manet.measures.pairs import Pair, Partner

    a, b = np.random.default_rng(0).random((2, 600))
    partners = (
        Partner(np.arange(1800) / 30, np.zeros((1800, 2)), np.ones(1800), x.repeat(3))
        for x in (a, b)
    )
    expected = np.arctanh(np.corrcoef(a[100:400], b[107:407])[0, 1])
    assert Pair(*partners).z[0, 5, 50 + 7] == pytest.approx(expected)


def test_the_command_measures_bouts_with_a_users_measure_and_without_torch(tmp_path):
    joints = np.concatenate([standing(300), circling()])
    write_people(tmp_path / "in/talk.npy", {0: joints, 1: standing(900) + np.array((300, 0, 0))})
    (tmp_path / "c.csv").write_text(
        "recording,person,label,start,end\ntalk,0,=rest,1,9\ntalk,0,wave,12,25\n"
    )
    (tmp_path / "own.py").write_text(
        "from manet.measures import measure\n@measure('torsos')\ndef neck_height(body):\n"
        "    'Above the hips.'\n    return body['neck'][:, 1]\n"
    )
    program = (
        "import sys, manet.cli; assert not manet.cli.main(); assert 'torch' not in sys.modules"
    )
    arguments = "measure in --out out --fps 30 --bouts c.csv --bin 20 --plugins own.py"
    subprocess.run([sys.executable, "-c", program, *arguments.split()], cwd=tmp_path, check=True)
    table, pairs, words = (
        pd.read_csv(tmp_path / f"out/{n}.csv") for n in ("measures", "pairs", "dictionary")
    )
    assert table.iloc[:, 2:5].to_numpy().tolist() == [
        ["'=rest", 1, 9],
        ["wave", 12, 20],
        ["wave", 20, 25],
    ]
    assert table.iloc[:, 5].tolist() == pytest.approx([0, 0.157, 0.157], abs=0.004)
    assert (table.neck_height == 1).all() and (pairs.distance == 3).all()
    assert words.column.tolist() == [*table.columns, *pairs.columns] and words.meaning.notna().all()
    assert "neck_height" not in MEASURES


def test_joints_are_written_as_a_tidy_table_that_is_no_input(tmp_path):
    write_people(tmp_path / "a.npy", {0: standing(30)})
    manet.poses(tmp_path / "a.npy", out=tmp_path / "poses", fps=10, csv=True)
    table = pd.read_csv(tmp_path / "poses/a.joints.csv")
    assert table.iloc[18 * 7 + LEFT_WRIST].tolist() == [
        "a",
        0,
        7,
        0.7,
        JOINTS[LEFT_WRIST],
        335,
        305,
        1,
    ]
    assert manet.measure(tmp_path / "poses", out=tmp_path / "out").measures.recording.tolist() == [
        "a"
    ]
