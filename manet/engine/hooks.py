"""Logging the losses and stopping a run that has diverged, without waiting for a GPU each step."""

import math
from typing import Any, NamedTuple

import torch
from mmengine.hooks import Hook, LoggerHook, RuntimeInfoHook
from mmengine.runner import Runner
from torch import Tensor

from manet.errors import ManetError, first_few

MOST_UNREAD = 50  # steps


class RuntimeInfoWithoutLosses(RuntimeInfoHook):
    """mmengine's own reads each loss from the device at once. The LossHook does that later."""

    def after_train_iter(self, *_: Any, **__: Any) -> None:
        pass


class _Step(NamedTuple):
    place: str
    indexes: list[int]
    values: dict[str, Tensor]


class LossHook(Hook):
    """Leaves each step's losses and gradient norm on the device for a log or a save to read."""

    priority = "VERY_HIGH"

    def __init__(self) -> None:
        self.unread: list[_Step] = []
        self.norms: dict[str, Tensor] = {}

    def before_train(self, runner: Runner) -> None:
        loggers = [hook for hook in runner.hooks if isinstance(hook, LoggerHook)]
        self.intervals = [MOST_UNREAD, *(logger.interval for logger in loggers)]
        wrapper = runner.optim_wrapper
        if clip := getattr(wrapper, "clip_func", None):

            def clip_and_keep_norm(*args: Any, **kwargs: Any) -> None:
                if (norm := clip(*args, **kwargs)) is not None:
                    self.norms = {wrapper.grad_name: norm}

            wrapper.clip_func = clip_and_keep_norm

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        values = {name: value.detach() for name, value in (self.norms | outputs).items()}
        place, self.norms = f"epoch {runner.epoch + 1}, step {batch_idx + 1}", {}
        self.unread.append(_Step(place, data_batch["indexes"], values))
        is_last = self.end_of_epoch(runner.train_dataloader, batch_idx)
        if is_last or any(self.every_n_inner_iters(batch_idx, n) for n in self.intervals):
            self.read(runner)

    def read(self, runner: Runner) -> None:
        """Stops before weights that have diverged can replace a good checkpoint."""
        steps, self.unread = self.unread, []
        tensors = [value.float() for step in steps for value in step.values.values()]
        numbers = iter(torch.stack(tensors).tolist() if tensors else ())
        for step in steps:
            values = {name: next(numbers) for name in step.values}
            if not math.isfinite(values["loss"]):
                samples = runner.train_dataloader.dataset.samples
                rows = first_few([samples[i].origin for i in step.indexes], 8, "\n")
                raise ManetError(
                    f"The loss is not finite in {step.place}. Try a lower "
                    f"optim_wrapper.optimizer.lr. The batch held:\n{rows}"
                )
            for name, value in values.items():
                runner.message_hub.update_scalar(f"train/{name}", value)
