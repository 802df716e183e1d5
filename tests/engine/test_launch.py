"""Several processes, and accumulated batches, give what one large batch gives."""

import csv
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import manet
from manet import ManetError
from manet.datasets.readers.bome import TRAIN_TABLE
from manet.datasets.samplers import DefaultSampler
from manet.engine.launch import _read_slurm

TOOLS = Path(__file__).parents[2] / "tools"
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
CONFIG = """
_base_ = {base!r}
model = dict(precision="fp32")
dataset = dict(root={root!r}, cache_dir={cache!r})
train_dataloader = dict(batch_size=2, num_workers=0)
val_dataloader = dict(batch_size=2, num_workers=0)
optim_wrapper = dict(optimizer=dict(_delete_=True, type="SGD", lr=0.1, momentum=0.9))
auto_scale_lr = dict(base_batch_size=2)
param_scheduler = None
train_cfg = dict(max_epochs=1)
"""


@pytest.fixture(scope="module")
def config(synthetic, tmp_path_factory):
    """Four training samples, of which one has LMA labels, and an odd number for validation."""
    folder = tmp_path_factory.mktemp("launch")
    shutil.copytree(synthetic, root := folder / "data")
    tables = root / "annotations"
    train = (tables / "train.csv").read_text().splitlines()[:4]
    (tables / "train.csv").write_text("\n".join(train))
    header = (tables / TRAIN_TABLE).read_text().splitlines()[0]
    clip, person = train[0].split(",")[:2]
    (tables / TRAIN_TABLE).write_text(f"{header}\n{clip},0,{person},{'1,0,' * 5}1,sad\n")
    val = (tables / "val.csv").read_text().splitlines()[:7]
    (tables / "val.csv").write_text("\n".join(val))
    base = str(TOOLS.parent / "configs/demo.py")
    text = CONFIG.format(base=base, root=str(root), cache=str(folder / "cache"))
    text += "dataset.update(sources=[dict(type='BoLD'), dict(type='BoME', val=None)])\n"
    (folder / "four.py").write_text(text)
    return folder / "four.py"


@pytest.fixture(scope="module")
def alone(config):
    """One step on all four samples, and its test."""
    options = {"train_dataloader.batch_size": 4}
    last = manet.train(config, work_dir=config.parent / "one", device="cpu", cfg_options=options)
    manet.test(config, last, device="cpu")
    return last


def assert_same_step(path, expected):
    ours, theirs = (torch.load(each, weights_only=True) for each in (path, expected))
    torch.testing.assert_close(ours["state_dict"], theirs["state_dict"], rtol=0, atol=1e-6)
    # The momentum is the step's gradient, which is far larger than that tolerance.
    momenta = [each["progress"]["optimizer"] for each in (ours, theirs)]
    torch.testing.assert_close(*momenta, rtol=0, atol=1e-6)
    assert max(state["momentum_buffer"].abs().max() for state in momenta[0].values()) > 1e-2


def scores(folder):
    with (folder / "scores.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    return [row[:5] for row in rows], np.array([row[5:] for row in rows], float)


def test_two_ranks_step_like_one_with_twice_the_batch(config, alone, tmp_path):
    data = manet.check(config, work_dir=tmp_path, splits=["train"])["train"]
    order = [draw.sample for draw in DefaultSampler(data, shuffle=True, seed=0)]
    by_rank = [sum("lma" in data.samples[i].labels for i in order[rank::2]) for rank in (0, 1)]
    assert sorted(by_rank) == [0, 1] and len(order) == 4

    arguments = [config, "--work-dir", tmp_path, "--cache-dir", tmp_path, "--device", "cpu"]
    subprocess.run([*TORCHRUN, TOOLS / "train.py", *arguments, "--launcher=pytorch"], check=True)
    assert_same_step(tmp_path / "last.pth", alone)


def test_two_slurm_tasks_score_an_odd_set_like_one(config, alone, tmp_path):
    (scontrol := tmp_path / "scontrol").write_text('#!/bin/sh\n[ "$3" = "n[1]" ] && echo 127.0.0.1')
    scontrol.chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    job = dict(SLURM_STEP_NUM_TASKS="2", SLURM_STEP_NODELIST="n[1]", SLURM_JOB_ID="7")
    job |= dict(SLURM_STEP_ID="0", MASTER_PORT=port, PATH=f"{tmp_path}:{os.environ['PATH']}")
    command = [sys.executable, TOOLS / "test.py", config, alone, "--work-dir", tmp_path]
    tasks = [
        subprocess.Popen(
            [*command, "--device=cpu", "--launcher=slurm"],
            env={**os.environ, **job, "SLURM_PROCID": rank, "SLURM_LOCALID": rank},
        )
        for rank in "01"
    ]
    assert [task.wait(300) for task in tasks] == [0, 0]
    (keys, values), (expected_keys, expected) = scores(tmp_path), scores(alone.parent)
    assert keys == expected_keys and len(keys) == 7
    np.testing.assert_allclose(values, expected, atol=1e-6)
    metrics = [json.loads((f / "metrics.json").read_text()) for f in (tmp_path, alone.parent)]
    assert metrics[0] == pytest.approx(metrics[1])


def test_slow_work_outlasts_the_time_limit_and_its_errors_reach_every_rank(tmp_path):
    (tmp_path / "slow.py").write_text(f"""
import os, pathlib, time
from mmengine.config import Config
from manet import ManetError
from manet.engine.launch import in_turns, launched

rank, folder = os.environ["RANK"], pathlib.Path({str(tmp_path)!r})

def work():
    time.sleep(5 * (rank == "0"))
    (folder / f"saw{{rank}}").write_text(str((folder / "saw0").exists()))

def fail():
    if rank == "0":
        raise ManetError("a bad row")

with launched(Config(dict(env_cfg=dict(dist_cfg=dict(timeout=4)))), None, "cpu"):
    in_turns(work)
    try:
        in_turns(fail)
    except ManetError as error:
        (folder / f"error{{rank}}").write_text(str(error))
""")
    subprocess.run([*TORCHRUN, tmp_path / "slow.py"], check=True)
    found = [(tmp_path / name).read_text() for name in ("saw0", "saw1", "error0", "error1")]
    assert found == ["False", "True", "a bad row", "a bad row"]


def test_accumulated_batches_step_like_one_and_scale_the_rate(config, alone, tmp_path):
    options = {"optim_wrapper.accumulative_counts": 2}
    last = manet.train(config, work_dir=tmp_path, device="cpu", cfg_options=options)
    assert_same_step(last, alone)
    assert (
        "4 samples a step, at a learning rate of 0.2" in min(tmp_path.glob("*/*.log")).read_text()
    )


def test_resuming_loses_no_accumulated_gradient(config, tmp_path):
    def train(folder, epochs):
        options = {"optim_wrapper.accumulative_counts": 3, "train_dataloader.batch_size": 1}
        options["train_cfg.max_epochs"] = epochs
        return manet.train(config, work_dir=folder, device="cpu", resume=True, cfg_options=options)

    train(tmp_path / "a", 1)
    assert_same_step(train(tmp_path / "a", 2), train(tmp_path / "b", 2))


def test_a_slurm_task_that_sees_one_gpu_calls_it_the_first(monkeypatch):
    names = ("PROCID", "LOCALID", "STEP_NUM_TASKS", "STEP_NODELIST", "JOB_ID", "STEP_ID")
    monkeypatch.setattr(os, "environ", {"MASTER_ADDR": "n"} | {f"SLURM_{n}": "3" for n in names})
    for gpus, index in ((1, "0"), (4, "3")):
        monkeypatch.setattr(torch.cuda, "device_count", lambda count=gpus: count)
        _read_slurm()
        assert (os.environ["RANK"], os.environ["LOCAL_RANK"]) == ("3", index)


def test_several_slurm_tasks_do_not_overwrite_each_other_unasked(config, monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    with pytest.raises(ManetError, match="--launcher slurm"):
        manet.train(config)


def test_two_ranks_draw_and_average_like_one(config, tmp_path):
    (mine := tmp_path / "mine.py").write_text(
        f"_base_ = {str(config)!r}\ncustom_hooks = [dict(type='EMAHook')]\n"
        "sampler = dict(type='SourceSampler', weights=dict(BoLD=1, BoME=2))\n"
        "train_dataloader = dict(sampler=sampler)\n"
        "train_cfg = dict(max_epochs=2)\nval_dataloader = None\n"
    )
    options = {"train_dataloader.batch_size": 4}
    alone = manet.train(mine, work_dir=tmp_path / "one", device="cpu", cfg_options=options)
    arguments = [mine, "--work-dir", tmp_path / "two", "--device", "cpu"]
    subprocess.run([*TORCHRUN, TOOLS / "train.py", *arguments], check=True)
    assert_same_step(tmp_path / "two/last.pth", alone)
