"""The generated figures really do what their labels say."""

import numpy as np
import pytest

from manet import ManetError
from manet.datasets.readers.bome import ELEMENTS, TRAIN_TABLE, VAL_TABLE, WHOLE_TABLE
from manet.pose.skeleton import JOINTS
from manet.synthetic.films import generate
from manet.synthetic.movement import RATE, perform


def gap(a, b):
    return np.linalg.norm(a - b, axis=1)


def strength(signal, hertz):
    """The largest amplitude within 15% of a frequency."""
    near = np.abs(np.fft.rfftfreq(len(signal), 1 / RATE) / hertz - 1) < 0.15
    return np.abs(np.fft.rfft(signal))[near].max() * 2 / len(signal)


def both(j, part):
    return np.stack([j[f"right_{part}"], j[f"left_{part}"]])


# Lengths in body heights, which grow when the element is shown.
MEASURES = {
    "passive_weight": lambda j: (j["neck"] - both(j, "shoulder").mean(0))[:, 1].mean(),
    "arms_to_upper_body": lambda j: -min(gap(w, j["neck"]).mean() for w in both(j, "wrist")),
    "sink": lambda j: -j["neck"][:, 1].mean(),
    "head_drop": lambda j: (j["neck"] - j["nose"])[:, 1].mean(),
    "jump": lambda j: both(j, "ankle")[..., 1].min(0).max(),
    "rhythmicity": lambda j: strength(j["left_knee"][:, 0], 3),
    "spread": lambda j: gap(*both(j, "wrist")).mean(),
    "free_flow": lambda j: strength(j["left_wrist"][:, 0], 1.1),
    "light_weight": lambda j: both(j, "wrist")[..., 1].mean(),
    "up_or_rise": lambda j: both(j, "wrist")[..., 1].max(),
    "rotation": lambda j: np.ptp(j["left_shoulder"][:, 2]),
}


@pytest.mark.parametrize("element", ELEMENTS)
def test_the_weakest_level_of_an_element_shows_in_the_joints(element):
    def measured(level, seed):
        levels = {**dict.fromkeys(ELEMENTS, 0), element: level}
        joints = perform(levels, 100, np.random.default_rng(seed))
        return MEASURES[element](dict(zip(JOINTS, joints.swapaxes(0, 1), strict=True)))

    assert min(measured(1, s) for s in range(5)) > max(measured(0, s) for s in range(5)) + 0.03


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_a_seed_fixes_every_byte_and_shuffling_changes_only_labels(synthetic, tmp_path):
    generate(tmp_path / "shuffled", clips=40, shuffle_labels=True)
    plain, shuffled = contents(synthetic), contents(tmp_path / "shuffled")
    changed = {path.name for path in plain if plain[path] != shuffled[path]}
    assert changed == {"README.txt", "train.csv", "val.csv", TRAIN_TABLE, VAL_TABLE, WHOLE_TABLE}


def test_joints_files_have_film_frames_several_people_and_gaps(synthetic):
    tables = [np.load(path) for path in synthetic.rglob("*.npy")]
    assert all(table.shape[1] == 56 and table[0, 0] >= 20_000 for table in tables)
    assert {len(set(table[:, 1])) for table in tables} == {1, 2, 3}
    assert any(np.diff(table[table[:, 1] == 0, 0]).max() > 1 for table in tables)


def test_other_data_is_never_overwritten(tmp_path):
    with pytest.raises(ManetError, match="holds other data"):
        generate(tmp_path)
