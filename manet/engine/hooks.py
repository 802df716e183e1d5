"""Stopping a run that has diverged."""

from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner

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
