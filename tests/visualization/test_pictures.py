"""What the figures say. An SVG holds each of its texts as a comment."""

import csv
import shutil

import pytest

import manet
from manet import ManetError
from manet.cli import main
from manet.pose.skeleton import JOINTS


def test_figure_3_from_the_real_tables_needs_no_clips(real_data, tmp_path):
    shutil.copytree(real_data / "bome", tmp_path / "annotations")
    with pytest.raises(ManetError, match="no usable rows"):
        manet.check("bome/vswin", data_root=tmp_path, work_dir=tmp_path)
    with (tmp_path / "check/lma_correlation.csv").open() as file:
        r = {row[""]: row for row in csv.DictReader(file)}
    found = r["sink"]["sadness"], r["head_drop"]["sadness"], r["light_weight"]["happiness"]
    assert [round(float(value), 2) for value in found] == [0.49, 0.52, 0.61]


@pytest.mark.parametrize("config", ["demo", "bome/posec3d"])
def test_check_draws_the_inputs_that_training_gets(config, synthetic, tmp_path, monkeypatch):
    sheets = {}
    monkeypatch.setattr("manet.visualization.contact_sheet.frame_strips", sheets.__setitem__)
    data = manet.check(config, data_root=synthetic, work_dir=tmp_path)["train"]
    first, view = sheets[tmp_path / "check/train_inputs.png"][0], data[0]["views"][0]
    assert data.samples[0].name in first.title
    if config == "demo":
        assert (first.frames == view).all()
    else:
        x, y, _ = view[0, JOINTS.index("left_hip")] * 56
        assert first.frames[0][round(y), round(x)].max() > 0.4 and not first.frames[0][0, 0].any()


def test_strips_mark_each_prediction_right_or_wrong(synthetic, tmp_path):
    sample = manet.check("demo", data_root=synthetic, work_dir=tmp_path)["val"].samples[0]
    key = (
        f"video,person,start_frame,end_frame,m/yes,m/no,m/low\n{','.join(map(str, sample.key[:4]))}"
    )
    (tmp_path / "run").mkdir()
    (tmp_path / "run/scores.csv").write_text(f"{key},0.9,0.6,0.4\n")
    (tmp_path / "run/labels.csv").write_text(f"{key},1,0,1\n")
    arguments = ["--data-root", str(synthetic), "--out", str(tmp_path / "s.svg")]
    assert main(["strips", "demo", str(tmp_path / "run"), *arguments]) == 0
    drawn = (tmp_path / "s.svg").read_text()
    assert "✓ yes 0.90" in drawn and "✗ no 0.60" in drawn and "low 0.40" not in drawn
    assert sample.name in drawn
