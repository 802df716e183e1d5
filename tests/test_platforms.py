"""What differs on Windows and macOS, as far as any system can try it."""

import ntpath
import subprocess
import sys
from pathlib import PureWindowsPath

import pytest
import torch

from manet.io import files
from manet.recordings.names import recording_name

AS_ON_WINDOWS = """
import multiprocessing, sys, types
import mmengine.runner.runner
import manet, manet.engine.runner

def no_compiler():
    raise OSError("Microsoft Visual C++ is required.")

if __name__ == "__main__":
    mmengine.runner.runner.collect_env = no_compiler
    manet.engine.runner.sys = types.SimpleNamespace(platform=sys.argv[1])
    options = {"train_cfg.max_epochs": 1, "val_dataloader": None, "model.precision": "fp32"}
    options |= {"train_dataloader.num_workers": 1, "dataset.cache_dir": "cache"}
    manet.train("demo", data_root=sys.argv[2], work_dir=sys.argv[1], cfg_options=options)
    print(multiprocessing.get_start_method())
"""


def test_spawned_workers_train_as_forked_ones_do_and_no_compiler_is_needed(films, tmp_path):
    (tmp_path / "run.py").write_text(AS_ON_WINDOWS)
    weights = []
    for system, method in {"win32": "spawn", "linux": "fork"}.items():
        if method == "fork" and sys.platform != "linux":
            pytest.skip("only Linux forks")
        said = subprocess.check_output([sys.executable, "run.py", system, films], cwd=tmp_path)
        assert said.decode().split()[-1] == method
        weights.append(torch.load(tmp_path / system / "last.pth")["state_dict"])
    torch.testing.assert_close(*weights)


@pytest.mark.parametrize(
    ("video", "place", "link"),
    [
        (r"C:\study\videos\a.mp4", "../videos/a.mp4", "./../videos/a.mp4"),
        (r"E:\videos\a.mp4", "E:/videos/a.mp4", "file:///E:/videos/a.mp4"),
        (r"\\lab\share\a.mp4", "//lab/share/a.mp4", "file://lab/share/a.mp4"),
    ],
)
def test_a_video_on_any_drive_has_a_place_and_a_link(video, place, link, monkeypatch):
    paths = PureWindowsPath(video), PureWindowsPath(r"C:\study\results")
    monkeypatch.setattr(files, "os", type("os", (), {"path": ntpath}))
    assert (files.relative_place(*paths), files.link_to(*paths)) == (place, link)
    assert recording_name(video).endswith("/a")
