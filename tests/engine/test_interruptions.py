"""Runs that are killed, told to stop, short of disk, or not alone."""

import errno
import multiprocessing
import os
import random
import resource
import signal
import subprocess
import time
from contextlib import suppress

import pytest
import torch
from mmengine.hooks import Hook
from mmengine.registry import HOOKS

import manet
from manet import ManetError
from manet.engine import work_dir

KILLS = int(os.environ.get("MANET_TEST_KILLS", 3))
EPOCHS = max(KILLS, 3)  # A kill lets a run finish one at most.
OPTIONS = {
    "train_cfg": dict(max_epochs=EPOCHS, val_interval=1),
    "train_dataloader": dict(batch_size=8, num_workers=1),
    "val_dataloader.num_workers": 0,
    "optim_wrapper.accumulative_counts": 2,
    "model.precision": "fp32",
    "model.heads.emotion.dropout": 0.5,
    "model.backbone.drop_path_rate": 0.3,
}
# Forked from a process that has imported everything and computed nothing.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["manet.apis.train", "manet.models", "torch._dynamo"])


@HOOKS.register_module()
class TimeLimit(Hook):
    """Signals the loader's workers too, and from outside, as Slurm does."""

    def __init__(self, step):
        self.step = step

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        if runner.iter == self.step:
            subprocess.run(["sh", "-c", f"kill -TERM -{os.getpgrp()}"], start_new_session=True)


def run(root, folder, cache, options, largest_file):
    os.setsid()
    torch.set_num_threads(1)
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    where = dict(data_root=root, work_dir=folder, cache_dir=cache, device="cpu")
    try:
        manet.train("demo", resume=True, cfg_options=OPTIONS | options, **where)
    except OSError as error:
        raise SystemExit(error.errno if error.filename == str(folder / "last.pth") else 1) from None
    os._exit(0)  # Without waiting for the workers that cut the tubes.


def start(root, folder, cache, options=None, largest_file=resource.RLIM_INFINITY):
    process = PROCESSES.Process(target=run, args=(root, folder, cache, options or {}, largest_file))
    process.start()
    return process


def status(process):
    process.join(120)
    kill(process)
    return process.exitcode


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.join()


def saves(folder):
    return [path.stat().st_mtime_ns for path in folder.glob("last.pth")]


def stored(folder, name="last.pth"):
    return torch.load(folder / name, weights_only=True)


def assert_same_result(*folders):
    for name in ("last.pth", "best.pth"):
        torch.testing.assert_close(
            *(stored(f, name)["state_dict"] for f in folders), rtol=0, atol=0
        )


@pytest.fixture(scope="module")
def unbroken(synthetic, tmp_path_factory):
    """Two runs at once, which fill one cache between them."""
    folder = tmp_path_factory.mktemp("unbroken")
    both = [start(synthetic, folder / name, folder / "cache") for name in "ab"]
    assert [status(process) for process in both] == [0, 0]
    return folder


def test_two_runs_share_a_cache_and_one_seed_gives_one_result(unbroken):
    assert_same_result(unbroken / "a", unbroken / "b")
    assert not list(unbroken.rglob("*.partial"))


def test_kills_while_caching_training_and_saving_change_no_bit(unbroken, synthetic, tmp_path):
    folder, cache, rng = tmp_path / "run", tmp_path / "cache", random.Random(0)
    # What shows that a phase is under way, and for how many seconds more it may then go on.
    phases = [
        (cache, "tubes/*/.*.partial", 0.05),
        (folder, "config.py", 0.8),
        (folder, ".*.pth.*", 0),
    ]
    for place, sign, seconds in sorted((phases * KILLS)[:KILLS], key=lambda p: p[0] != cache):
        (folder / "config.py").unlink(missing_ok=True)
        before, process = set(place.glob(sign)), start(synthetic, folder, cache)
        while set(place.glob(sign)) <= before:
            assert process.is_alive(), f"The run ended before {sign} appeared."
        saved, end = saves(folder), time.time() + rng.uniform(0, seconds)
        while time.time() < end and saves(folder) == saved:
            time.sleep(0.002)
        kill(process)
        assert process.exitcode == -signal.SIGKILL
    assert status(start(synthetic, folder, cache)) == 0
    assert_same_result(folder, unbroken / "a")
    assert not list(folder.glob("*.partial"))


def test_sigterm_saves_within_an_epoch_and_changes_no_bit(unbroken, synthetic, tmp_path):
    where = synthetic, tmp_path, unbroken / "cache"
    assert status(start(*where, {"custom_hooks": [dict(type="TimeLimit", step=2)]})) == 143
    progress = stored(tmp_path)["progress"]
    # The third batch's gradient is pending, so the fourth is taken too.
    assert (progress["epoch"], progress["samples"]) == (0, 32)
    assert status(start(*where, {"custom_hooks": [dict(type="TimeLimit", step=12)]})) == 143
    assert stored(tmp_path)["progress"]["epoch"] == 1
    assert status(start(*where)) == 0
    assert_same_result(tmp_path, unbroken / "a")


def test_a_full_disk_is_named_and_keeps_the_last_checkpoint(unbroken, synthetic, tmp_path):
    (tmp_path / "last.pth").write_bytes(before := (unbroken / "a/last.pth").read_bytes())
    longer = {"train_cfg": dict(max_epochs=EPOCHS + 1, val_interval=99)}
    process = start(synthetic, tmp_path, unbroken / "cache", longer, len(before) // 2)
    assert status(process) == errno.EFBIG
    assert (tmp_path / "last.pth").read_bytes() == before
    assert not list(tmp_path.glob("*.partial"))


def test_a_work_dir_takes_one_run_at_a_time(unbroken, synthetic, tmp_path):
    with work_dir.claimed(tmp_path):
        assert status(start(synthetic, tmp_path, unbroken / "cache")) == 1
    assert [path.name for path in tmp_path.iterdir()] == [".lock"]


def test_resuming_without_an_ablations_options_is_refused(unbroken, synthetic):
    with pytest.raises(ManetError, match=r"drop_path_rate is 0\.3 there, and 0\.0"):
        manet.train("demo", data_root=synthetic, work_dir=unbroken / "a", resume=True)


def test_a_resumed_run_keeps_its_rate_unless_told_and_records_a_change(synthetic, tmp_path):
    def train(config, options):
        brief = {
            "train_cfg.max_epochs": 1,
            "train_dataloader.num_workers": 0,
            "val_dataloader": None,
        }
        where = dict(data_root=synthetic, work_dir=tmp_path, resume=True)
        manet.train(config, cfg_options=brief | options, **where)

    rate, saved = "optim_wrapper.optimizer.lr", tmp_path / "config.py"
    saved.write_text("mine = True")
    with pytest.raises(ManetError, match="not a run's own"):
        train("demo", {})
    saved.unlink()
    train("demo", {rate: 1e-5})
    with pytest.raises(ManetError, match=r"lr is 1e-05 there, and 0\.002"):
        train("demo", {})
    with pytest.raises(ManetError, match="type is AdamW there, and SGD"):
        train(saved, {"optim_wrapper.optimizer.type": "SGD"})
    train(saved, {rate: 3e-5})
    assert "'lr': 3e-05" in saved.read_text()


def test_a_config_that_lists_the_heads_in_another_order_resumes_alike(synthetic, tmp_path):
    plain = {"train_dataloader.num_workers": 0, "val_dataloader": None, "param_scheduler": None}
    head = dict(type="SwinHead")

    def train(name, epochs, *order):
        heads = {"_delete_": True} | dict.fromkeys(order, head)
        base = tmp_path / f"{'_'.join(order)}.py"
        base.write_text(
            f"_base_ = {str(tmp_path / 'start/config.py')!r}\nmodel = dict(heads={heads!r})\n"
        )
        options = {"train_cfg.max_epochs": epochs}
        where = dict(work_dir=tmp_path / name, device="cpu")
        return manet.train(base, resume=True, cfg_options=options, **where)

    once = plain | {"train_cfg.max_epochs": 1}
    manet.train(
        "demo", data_root=synthetic, work_dir=tmp_path / "start", cfg_options=once, device="cpu"
    )
    train("a", 1, "lma", "emotion")
    text = (tmp_path / "a/config.py").read_text().partition("'heads'")[2]
    assert text.index("'lma'") < text.index("'emotion'")
    paths = train("a", 2, "emotion", "lma"), train("b", 2, "lma", "emotion")
    torch.testing.assert_close(*(stored(p.parent)["state_dict"] for p in paths), rtol=0, atol=0)
