"""An exponential moving average of the weights, which is what is validated, saved and tested."""

from collections.abc import Mapping
from typing import Any

from mmengine import hooks
from mmengine.model import ExponentialMovingAverage
from mmengine.runner import Runner
from torch import Tensor

from manet.errors import ManetError
from manet.registry import HOOKS, lookup


class WarmedUpAverage(ExponentialMovingAverage):
    """Spans about the last tenth of the steps so far, until that reaches `momentum`'s span.

    At a fixed 0.0002, four fifths of the average would be the untrained model after 1,000 steps.
    """

    def avg_func(self, averaged_param: Tensor, source_param: Tensor, steps: int) -> None:
        averaged_param.lerp_(source_param, max(self.momentum, 9 / (10 + int(steps))))


@HOOKS.register_module()
class EMAHook(hooks.EMAHook):
    """mmengine's hook, for our checkpoints. Without a `momentum`, the average warms up."""

    def __init__(
        self,
        momentum: float | None = None,
        ema_type: str | None = None,
        interval: int = 1,
        update_buffers: bool = False,
        begin_iter: int = 0,
        begin_epoch: int = 0,
    ) -> None:
        if not (momentum is None or 0 < momentum <= 0.5):
            raise ManetError(
                "EMAHook: momentum is the share of the new weights, up to 0.5. For a decay of "
                "0.999, give 0.001."
            )
        super().__init__(
            ema_type or (ExponentialMovingAverage if momentum else WarmedUpAverage),
            momentum=momentum or 0.0002,
            interval=interval,
            update_buffers=update_buffers,
            begin_iter=begin_iter,
            begin_epoch=begin_epoch,
        )

    def before_run(self, runner: Runner) -> None:
        super().before_run(runner)
        self.ema_model.steps = self.ema_model.steps.cpu()  # It is read for each weight.

    def after_train_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        if runner.optim_wrapper.should_update():  # Not for batches that only add to the gradient.
            super().after_train_iter(runner, *args, **kwargs)

    def averaged(self) -> dict[str, Tensor]:
        """By name, the average of each weight that has one."""
        return {name: weight.detach() for name, weight in self.ema_model.avg_parameters.items()}

    def progress(self) -> dict[str, Any]:
        """What resuming needs beside the average: its age, and the weights that it follows."""
        weights = self.src_model.state_dict()
        current = {name: weights[name].cpu() for name in self.ema_model.avg_parameters}
        return {"steps": int(self.ema_model.steps), "weights": current}

    def start_from(self, weights: Mapping[str, Tensor], progress: Mapping[str, Any]) -> None:
        self.ema_model.module.load_state_dict(weights)
        self.ema_model.steps.fill_(progress.get("ema", {}).get("steps", 0))


def is_averaging(hook: Mapping[str, Any]) -> bool:
    """Whether a config in `custom_hooks` is of this hook."""
    return issubclass(lookup(HOOKS, hook["type"]), EMAHook)
