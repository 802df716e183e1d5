"""BoLD, BoME and their union: on the real tables, and on generated files."""

import shutil

import pytest
from helpers import write_joints

from manet import ManetError, check
from manet.datasets.dataset import read_split
from manet.datasets.readers.bome import ELEMENTS, VAL_TABLE, BoME
from manet.engine.config import load_config, tasks_of
from manet.pose.track import read_tracks
from manet.tasks import Task

CONFIG = load_config("manet_bold_bome")
TASKS = tasks_of(CONFIG)


@pytest.fixture(scope="module")
def real_tables(real_data, tmp_path_factory):
    root = tmp_path_factory.mktemp("BOLD_public")
    (root / "annotations").mkdir()
    for path in [*real_data.glob("bome/*.csv"), *real_data.glob("bold_lists/*.csv")]:
        shutil.copyfile(path, root / "annotations" / path.name)
    return root


def union(root, split):
    return read_split(dict(CONFIG.dataset, root=root), TASKS, split).samples


def test_bome_has_the_published_positives(real_tables):
    reader = BoME(train="LMA_coding_cleaned_enlarge.csv", hold_out_bold=False)
    samples = reader.read(
        real_tables, "train", {"all": Task("all", "multi_label", ELEMENTS)}
    ).samples
    assert len(samples) == 1600
    positives = sum(sample.labels["all"] for sample in samples)
    assert positives.tolist() == [334, 211, 828, 1081, 8, 775, 193, 235, 610, 737, 112]


def test_the_union_trains_on_no_film_of_bolds_val_or_test(real_tables):
    train, val, test = (union(real_tables, split) for split in ("train", "val", "test"))

    def rows(samples):
        return [sum(task in sample.labels for sample in samples) for task in ("emotion", "lma")]

    assert (rows(train), rows(val), rows(test), len(test)) == (
        [9222, 1086],
        [1153, 152],
        [0, 0],
        2864,
    )
    held_out = {s.group for s in val if "emotion" in s.labels} | {s.group for s in test}
    assert len(held_out) == 15 + 30
    assert not held_out & {sample.group for sample in train}


def test_film_frames_count_from_the_files_first_row_not_the_persons(tmp_path):
    write_joints(tmp_path / "a.npy", [(174757, 0, 5, 5, 9, 9), (174760, 1, 5, 5, 9, 9)])
    assert read_tracks(tmp_path / "a.npy", from_film_start=True)[1].frames.tolist() == [3]


def test_only_absent_bome_rows_are_left_out(synthetic, tmp_path):
    root = shutil.copytree(synthetic, tmp_path / "data")
    train = check("demo", data_root=root)["train"]
    causes = [cause for _, cause in train.left_out]
    assert len(causes) == 2
    assert "absent.mp4 does not exist" in causes[0] and "person 9 is not in" in causes[1]

    (root / "videos/003/synthetic_00.mp4/absent.mp4").write_bytes(b"broken")
    shutil.copy(train.samples[0].recording.joints, root / "joints/003/synthetic_00.mp4/absent.npy")
    train.samples[0].recording.video.unlink()
    with pytest.raises(ManetError, match=r"(?s)/train\.csv, line 1: .*not exist.*cannot be read"):
        check("demo", data_root=root)


def test_groups_shared_with_training_are_reported(synthetic, capsys):
    sources = [dict(type="BoLD"), dict(type="BoME", hold_out_bold=False, train=VAL_TABLE)]
    val = check("demo", data_root=synthetic, cfg_options={"dataset.sources": sources})["val"]
    coded, report = sum("lma" in sample.labels for sample in val.samples), capsys.readouterr().out
    assert f"val: {coded} lma rows share their group" in report
    assert "emotion rows share" not in report


def test_without_bold_the_main_config_says_what_to_do(tmp_path):
    with pytest.raises(ManetError, match=r"(?s)Register at https.*--data-root.*make demo"):
        check("manet_bold_bome", data_root=tmp_path)
