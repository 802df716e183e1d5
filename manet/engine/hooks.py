"""Hooks that keep a run's results."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmengine.utils import apply_to

from manet.engine.checkpoint import Checkpoint
from manet.engine.work_dir import BEST, LAST
from manet.errors import ManetError, first_few


class FiniteLossHook(Hook):
    """Stops before weights that have diverged can replace a good checkpoint."""

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        if not outputs["loss"].isfinite():
            samples = runner.train_dataloader.dataset.samples
            rows = first_few([samples[i].origin for i in data_batch["indexes"]], 8, "\n")
            raise ManetError(
                f"The loss is not finite in epoch {runner.epoch + 1}, step {batch_idx + 1}. "
                f"Try a lower optim_wrapper.optimizer.lr. The batch held:\n{rows}"
            )


class SaveHook(Hook):
    """Writes last.pth after every epoch, and best.pth when the first val metric improves."""

    priority = "VERY_LOW"

    def __init__(self, spec: dict[str, Any], first_stage: Checkpoint | None) -> None:
        self.spec, self.first_stage = spec, first_stage
        self.best = -np.inf

    def before_train(self, runner: Runner) -> None:
        epoch, loop = runner.epoch, runner.train_loop
        if not epoch:
            return
        if (path := Path(runner.work_dir, BEST)).exists():
            self.best = Checkpoint.read(path).progress["best"]
        due = epoch >= loop.val_begin and (
            epoch % loop.val_interval == 0 or epoch == loop.max_epochs
        )
        if due and runner.val_loop and loop.iter == epoch * len(loop.dataloader):
            runner.val_loop.run()  # The run may have stopped between last.pth and its validation.

    def after_train_epoch(self, runner: Runner) -> None:
        self.save_last(runner, epoch=runner.epoch + 1)

    def save_last(self, runner: Runner, **progress: int) -> None:
        state = runner.optim_wrapper.state_dict()["state"]
        optimizer = apply_to(state, torch.is_tensor, torch.Tensor.cpu)
        self._save(runner, LAST, optimizer=optimizer, **progress)

    def after_val_epoch(self, runner: Runner, metrics: Any = None) -> None:
        name, value = next(iter(metrics.items()), ("", -np.inf))
        if value > self.best:
            self.best = value
            self._save(runner, BEST, epoch=runner.epoch, best=value)
            runner.logger.info(f"{name} of {value:.2f} is the best so far; saved {BEST}.")

    def _save(self, runner: Runner, name: str, **progress: Any) -> None:
        weights = runner.recognizer.state_dict()
        if not all(weight.isfinite().all() for weight in weights.values()):
            raise ManetError(f"The weights are no longer finite, so {name} was not written.")
        if runner.rank == 0:
            path = Path(runner.work_dir, name)
            Checkpoint(
                path, self.spec, weights, {"seed": runner.seed, **progress}, self.first_stage
            ).write()
