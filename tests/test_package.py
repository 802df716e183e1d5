"""What an install brings, and the demo command."""

import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from zipfile import ZipFile

from manet.apis import demo
from manet.cli import main
from manet.synthetic.films import generate

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_module_config_and_page(tmp_path):
    for name in ("manet", "configs"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    files = {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/**/*.*")}
    build = "import setuptools.build_meta as b; b.build_wheel('.')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    packed = ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {name.replace("manet/configs/", "configs/") for name in packed} >= files


def test_help_does_not_import_torch():
    code = "import sys, manet.cli as c; c.build_parser(); assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_command_that_does_not_train_imports_all_that_it_needs(synthetic, tmp_path):
    arguments = [
        "cache",
        "demo",
        "--data-root",
        synthetic,
        "--cache-dir",
        "cache",
        "--split",
        "test",
    ]
    program = "import sys, manet.cli; sys.exit(manet.cli.main())"
    printed = subprocess.check_output([sys.executable, "-c", program, *arguments], cwd=tmp_path)
    assert b"samples in 1 groups" in printed


def test_the_demo_runs_from_any_folder_and_reuses_its_work(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(demo, "generate", partial(generate, clips=20))
    monkeypatch.setattr(demo, "train", partial(demo.train, cfg_options={"train_cfg.max_epochs": 1}))
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "work_dirs/demo"
    assert main(["demo"]) == 0
    printed, stamp = capsys.readouterr().out, (folder / "last.pth").stat().st_mtime_ns
    assert "SYNTHETIC" in printed and "chance" in printed
    assert f"{json.loads((folder / 'metrics.json').read_text())['lma/mAR']:.2f} " in printed
    assert main(["demo"]) == 0
    assert (folder / "last.pth").stat().st_mtime_ns == stamp
