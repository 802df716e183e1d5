"""The manual: its links lead somewhere, and its commands run, with small models on made-up data."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from helpers import reduced, standing, write_recordings, write_video

from manet.apis import cache, check, demo, features, review, train
from manet.apis import test as testing
from manet.cli import main
from manet.cli.arguments import build_parser
from manet.coding.elan import write_eaf
from manet.coding.formats import read_coding
from manet.engine.config import load_config
from manet.inference import pose_maker
from manet.pose.estimators.base import Estimator
from manet.synthetic.films import generate
from manet.synthetic.interviews import generate_interviews

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
# Each page that is run, and a file that its last command leaves.
RUN = {
    "README": "study",
    "measures": "measures/pairs.csv",
    "getting_started": "results/s01_00.overlay.mp4",
    "data": "work_dirs/manet_bold_bome/check/val_inputs.png",
    "training": "work_dirs/plain/metrics.json",
    "experiments": "work_dirs/ensemble/output.csv",
    "streams": "model.onnx",
    "recordings": "work_dirs/config/last.pth",
    "body_language": "work_dirs/stage2/metrics.json",
}
# Bash expands the loops and braces, and prints what would have been called.
ECHO = """
manet() { printf '%s\\t' "$@"; echo; }
python() { case $1 in tools/*) manet "$(basename "$1" .py)" "${@:2}";; esac; }
cd() { manet cd "$1"; }
"""


def steps(page):
    """A page's commands as lists of arguments, and its examples of `import manet` as text."""
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.M):
        if block.startswith("import manet"):
            yield block
        elif not language:
            lines = re.findall(r"^ *(?:manet |python tools|cd |for |done).*", block, re.MULTILINE)
            script = "\n".join(line for line in lines if "[-" not in line)  # Not the synopses.
            printed = subprocess.check_output(["bash", "-fc", ECHO + script], text=True)
            yield from (line.split("\t")[:-1] for line in printed.splitlines())


class Waving(Estimator):
    """In place of RTMPose: somebody whose hand is up in every other second."""

    def __init__(self, *_):
        self.rng = np.random.default_rng(0)

    def __call__(self, image, time):
        joints = standing() + self.rng.normal(0, 1, (1, 18, 3)) * (1, 1, 0)
        joints[:, 7, 1] -= 170 * (int(time) % 2)
        return joints * (0.4, 0.4, 1)


def small_config(config, options=None, *where):
    cfg = load_config(config, options, *where)
    smaller = {key: value for key, value in reduced(cfg).items() if cfg.get(key, True)}
    smaller.pop("dataset.sequences", None)
    if "interviews" in str(where):  # The demo's own subjects and rate.
        smaller.pop("dataset.sources", None)
    return load_config(config, smaller | (options or {}), *where)


@pytest.fixture
def desk(films, tmp_path, monkeypatch):
    """What the pages take a reader to have."""
    monkeypatch.chdir(tmp_path)
    for module in (cache, check, features, testing, train):
        monkeypatch.setattr(module, "load_config", small_config)
    monkeypatch.setattr(pose_maker, "estimator_for", lambda _: Waving)
    monkeypatch.setattr(review, "serve", lambda session, *_: session.close())
    monkeypatch.setattr(demo, "generate", partial(generate, clips=20))
    monkeypatch.setattr(
        demo, "generate_interviews", partial(generate_interviews, recordings=1, seconds=12)
    )
    shutil.copytree(ROOT / "configs", "configs")
    for link in ("data/BOLD_public", "work_dirs/demo/synthetic"):
        Path(link).parent.mkdir(parents=True)
        Path(link).symlink_to(films)
    for video in ("videos/talk.mp4", "film.mp4"):
        write_video(Path(video), np.zeros((80, 200, 200, 3), np.uint8), rate=10)
    write_video(Path("videos/more.mp4"), np.zeros((90, 200, 200, 3), np.uint8), rate=10)
    coded = "".join(f"talk,{t},{t + 1},{('down', 'up')[t % 2]}\n" for t in range(8))
    Path("coding.csv").write_text(f"recording,start,end,label\n{coded}")
    write_eaf(Path("second_coder.eaf"), read_coding(Path("coding.csv")), Path("videos/more.mp4"))
    write_recordings(Path("DIR"), load_config("body_language/stage1"))


@pytest.mark.parametrize("name", RUN)
def test_a_pages_commands_run_in_order(name, desk):
    names = {"CONFIG": "manet_bold_bome", "DIR": "data/BOLD_public"} if name == "data" else {}
    for step in steps(PAGES[name]):
        if isinstance(step, str):
            exec(step, {})
        elif step[0] == "cd":
            os.chdir(step[1])
        elif step[0] != "demo" or name == "getting_started":
            assert main([names.get(word, word) for word in step]) == 0, step
        for sheet in Path().glob("data/film/annotations/coding.csv"):  # The reader codes it.
            sheet.write_text(sheet.read_text().replace("," * 11, ",1" * 11))
    assert Path(RUN[name]).exists()


@pytest.mark.parametrize("name", PAGES)
def test_every_command_and_option_on_a_page_exists(name, capsys):
    for step in steps(PAGES[name]):
        if isinstance(step, list) and step[0] != "cd":
            build_parser().parse_args(step)
    text = PAGES[name].read_text()
    for command, rest in re.findall(
        r"(?:\bmanet |tools/)([a-z]+)(?:\.py)? ([^`|\n#]*--[^`\n#]*)", text
    ):
        with suppress(SystemExit):
            main([command, "--help"])
        assert set(re.findall(r"--[a-z-]+", rest)) <= set(
            re.findall(r"--[a-z-]+", capsys.readouterr().out)
        )


def test_every_link_leads_to_a_page_and_a_heading():
    for page in (*PAGES.values(), ROOT / "data/README.md"):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.is_file(), (page, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
