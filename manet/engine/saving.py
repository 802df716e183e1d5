"""Writing a run's checkpoints: the last, the best, and periodic ones."""

import math
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmengine.utils import apply_to

from manet.engine.checkpoint import Checkpoint
from manet.engine.work_dir import BEST, LAST
from manet.errors import ManetError, allowed

LOWER_IS_BETTER = re.compile(r"(false_bouts|loss|error|mae|mse)[^/]*$", re.IGNORECASE)


class SaveHook(Hook):
    """Takes a config's `default_hooks.checkpoint`. last.pth is written whatever that says.

    Args:
        interval: Keep a copy every so many epochs, as epoch_N.pth.
        by_epoch: False counts iterations instead, for iter_N.pth. By default, as the loop does.
        max_keep_ckpts: Delete all but so many of the newest copies.
        save_best: The metric that picks best.pth. 'auto' is the first, and None writes none.
        rule: 'greater' or 'less'. By default 'less' for a metric named like an error or a loss.
    """

    priority = "VERY_LOW"

    def __init__(
        self,
        spec: dict[str, Any],
        first_stage: Checkpoint | None,
        interval: int = -1,
        by_epoch: bool | None = None,
        max_keep_ckpts: int = -1,
        save_best: str | None = "auto",
        rule: str | None = None,
    ) -> None:
        if rule not in (None, "greater", "less") or not isinstance(save_best, str | None):
            raise ManetError(
                "default_hooks.checkpoint: save_best is one metric, and rule 'greater' or 'less'."
            )
        self.spec, self.first_stage = spec, first_stage
        self.interval, self.by_epoch, self.most_kept = interval, by_epoch, max_keep_ckpts
        self.save_best, self.rule = save_best, rule
        self.best: dict[str, Any] = {}  # the `best` value so far, and its `metric`

    def best_metric(self, names: Collection[str]) -> str:
        """The one of these metrics that picks best.pth."""
        if self.save_best == "auto":
            return next(iter(names), "")
        if self.save_best not in names:
            hint = allowed(self.save_best or "", names)
            raise ManetError(f"save_best is '{self.save_best}', which is not measured.{hint}")
        return str(self.save_best)

    def before_train(self, runner: Runner) -> None:
        if self.by_epoch is None:
            self.by_epoch = runner.train_loop.by_epoch
        if (path := Path(runner.work_dir, BEST)).exists():
            self.best = Checkpoint.read(path).progress

    def after_train_iter(self, runner: Runner, batch_idx: int, *_: Any, **__: Any) -> None:
        done, loop = runner.iter + 1, runner.train_loop
        if batch_idx + 1 == len(loop.dataloader) or not runner.optim_wrapper.should_update():
            return  # The epoch's end saves; and a pending gradient would be lost.
        if self._save_copy(runner, done) or done == loop.max_iters or loop.validates_after(done):
            self.save_last(runner, done)

    def after_train_epoch(self, runner: Runner) -> None:
        done = (runner.epoch + 1) * len(runner.train_dataloader)
        self._save_copy(runner, done)
        self.save_last(runner, done)

    def after_val_epoch(self, runner: Runner, metrics: Any = None) -> None:
        if not (self.save_best and (name := self.best_metric(metrics))):
            return
        lower = self.rule == "less" if self.rule else LOWER_IS_BETTER.search(name)
        sign, value = -1 if lower else 1, float(metrics[name])
        so_far = (
            self.best.get("best") if self.best.get("metric", next(iter(metrics))) == name else None
        )
        if sign * value > (-math.inf if so_far is None else sign * so_far):
            self.best = {"best": value, "metric": name}
            self._write(runner, BEST, {"epoch": runner.epoch, **self.best})
            runner.logger.info(f"{name} of {value:.2f} is the best so far; saved {BEST}.")

    def save_last(self, runner: Runner, done: int, name: str = LAST) -> None:
        """With all that resuming needs after that many iterations."""
        loader = runner.train_dataloader
        epochs, batches = divmod(done, len(loader))
        state = runner.optim_wrapper.state_dict()["state"]
        progress = {
            "epoch": epochs,
            "optimizer": apply_to(state, torch.is_tensor, torch.Tensor.cpu),
        }
        if batches:
            progress["samples"] = batches * loader.batch_size * runner.world_size
        if runner.averaging:
            progress["ema"] = runner.averaging.progress()
        self._write(runner, name, progress)

    def _save_copy(self, runner: Runner, done: int) -> bool:
        """Write a periodic checkpoint if one is due, and say whether one was."""
        if self.interval < 1:
            return False
        if self.by_epoch:
            unit, (count, into_epoch) = "epoch", divmod(done, len(runner.train_dataloader))
            is_due = not into_epoch and count % self.interval == 0
        else:
            # One that falls amid accumulated batches waits for their step.
            unit, count = "iter", done
            batches = (done - 1) % len(runner.train_dataloader) % runner.accumulated_batches + 1
            is_due = done % self.interval < batches
        if not is_due:
            return False
        self.save_last(runner, done, f"{unit}_{count}.pth")
        if self.most_kept > 0 and runner.rank == 0:
            names = (
                re.fullmatch(rf"{unit}_(\d+)", p.stem) for p in Path(runner.work_dir).glob("*.pth")
            )
            earlier = sorted(int(name[1]) for name in names if name and int(name[1]) <= count)
            for number in earlier[: -self.most_kept]:
                Path(runner.work_dir, f"{unit}_{number}.pth").unlink()
        return True

    def _write(self, runner: Runner, name: str, progress: dict[str, Any]) -> None:
        runner.losses.read(runner)
        weights = runner.recognizer.state_dict()
        if not all(weight.isfinite().all() for weight in weights.values()):
            raise ManetError(f"The weights are no longer finite, so {name} was not written.")
        if runner.averaging:
            weights |= runner.averaging.averaged()
        if runner.rank == 0:
            path, progress = Path(runner.work_dir, name), {"seed": runner.seed, **progress}
            Checkpoint(path, self.spec, weights, progress, self.first_stage).write()
