"""The training loops: by gradient, which can resume at any step, and by fitting at once."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from mmengine.optim import OptimWrapper
from mmengine.runner import EpochBasedTrainLoop, Runner
from torch import nn
from torch.utils.data import DataLoader

from manet.engine.averaging import is_averaging
from manet.engine.keys import LOOPS, loop_type, require_known_weights
from manet.errors import ManetError
from manet.models.heads.fitted import Examples
from manet.tasks import BACKGROUND

OPTIMISING = ("optim_wrapper", "param_scheduler", "auto_scale_lr")


class EpochLoop(EpochBasedTrainLoop):
    """Every draw follows from the seed and the step, so resuming needs no generator's state."""

    by_epoch = True

    def run(self) -> nn.Module:
        self.runner.call_hook("before_train")
        self._validate_if_due()  # A run may have stopped between last.pth and its validation.
        while self.iter < self.max_iters and not self.stop_training:
            self.run_epoch()
        self.runner.call_hook("after_train")
        return self.runner.model

    def run_epoch(self) -> None:
        runner, batches = self.runner, len(self.dataloader)
        first = self.iter % batches
        stop = min(batches, first + self.max_iters - self.iter)
        self.dataloader.sampler.skipped = first * self.dataloader.batch_size
        # Accumulation restarts with each epoch, so that a checkpoint leaves no gradient pending.
        # The model serves only a warning about batch norm, which the runner has given already.
        runner.optim_wrapper.initialize_count_status(nn.Module(), first, stop)
        runner.call_hook("before_train_epoch")
        runner.model.train()
        for number, batch in zip(range(first, stop), self.dataloader, strict=False):
            entropy = np.random.SeedSequence((runner.seed, self.iter, runner.rank))
            torch.manual_seed(int(entropy.generate_state(1)[0]))
            self.run_iter(number, batch)
            if number + 1 == batches:
                runner.call_hook("after_train_epoch")
                self._epoch += 1
            self._validate_if_due()
            if self.stop_training:
                return

    def validates_after(self, iterations: int) -> bool:
        epochs, into_epoch = divmod(iterations, len(self.dataloader))
        return not into_epoch and self._is_due(epochs, self.max_epochs)

    def _is_due(self, count: int, last: int) -> bool:
        return count >= max(self.val_begin, 1) and (count % self.val_interval == 0 or count == last)

    def _validate_if_due(self) -> None:
        self._decide_current_val_interval()
        if self.runner.val_loop and self.validates_after(self.iter):
            self.runner.val_loop.run()
            self.runner.model.train()


class IterLoop(EpochLoop):
    """The same, with its length and its validations counted in batches."""

    by_epoch = False

    def __init__(
        self,
        runner: Runner,
        dataloader: DataLoader,
        max_iters: int,
        val_begin: int = 1,
        val_interval: int = 1000,
    ) -> None:
        epochs = math.ceil(max_iters / len(dataloader))
        super().__init__(runner, dataloader, epochs, val_begin, val_interval)
        self._max_iters = max_iters

    def validates_after(self, iterations: int) -> bool:
        return self._is_due(iterations, self.max_iters)


class FitLoop(EpochLoop):
    """One epoch, which draws every training sample `passes` times and fits the model to them."""

    def __init__(self, runner: Runner, dataloader: DataLoader, passes: int = 1) -> None:
        super().__init__(runner, dataloader, max_epochs=1)
        if runner.distributed or passes < 1:
            raise ManetError("FitLoop runs in one process, and needs at least one pass.")
        self.passes = passes

    def run_epoch(self) -> None:
        self.runner.call_hook("before_train_epoch")
        model, logger = self.runner.model, self.runner.logger
        for name, examples in fit_model(model, self.dataloader, self.passes).items():
            task = model.tasks[name]
            counts = dict(zip(task.labels, examples.counts(len(task.labels)), strict=True))
            counts.pop(BACKGROUND, None)
            logger.info(f"{name}: examples of {', '.join(f'{x} {n}' for x, n in counts.items())}.")
            if absent := [label for label, count in counts.items() if not count]:
                logger.warning(f"{name}: {', '.join(absent)} will never be predicted.")
        self.runner.call_hook("after_train_epoch")
        self._epoch, self._iter = 1, self.max_iters
        self._validate_if_due()


def fit_model(model: Any, loader: Any, passes: int) -> dict[str, Examples]:
    """Fit a PoseRecognizer, and return what each of its heads was given."""
    batches = []
    for turn in range(passes):
        loader.sampler.set_epoch(turn)
        batches += [model.data_preprocessor(batch) for batch in loader]
    views = torch.cat([batch["inputs"] for batch in batches])
    labels = {name: torch.cat([batch["labels"][name] for batch in batches]) for name in model.tasks}
    samples = [loader.dataset.samples[i] for batch in batches for i in batch["indexes"]]
    names, ids = np.unique([s.example or s.name for s in samples], return_inverse=True)
    groups = np.unique([sample.group for sample in samples], return_inverse=True)[1]
    numbers = (torch.from_numpy(each).to(views.device) for each in (ids, groups))
    return model.fit(views, labels, *numbers, names.tolist())


def schedule(cfg: Mapping[str, Any], model: Any) -> dict[str, Any]:
    """The runner's arguments for the loop that the config asks for, if that suits the model."""
    kind, given = loop_type(cfg), cfg.get("train_cfg") or {}
    loop = {key: given[key] for key in LOOPS[kind].split() if given.get(key) is not None}
    model.check_training(by_fitting=kind == "FitLoop")
    if kind == "FitLoop":
        unread = [key for key in OPTIMISING if cfg.get(key)]
        unread += ["EMAHook" for hook in cfg.get("custom_hooks") or () if is_averaging(hook)]
        unread += ["compile"] if cfg.get("compile") else []
        unread += (
            ["blending"] if (cfg["model"].get("data_preprocessor") or {}).get("blending") else []
        )
        if unread:
            raise ManetError(f"FitLoop takes no gradient steps, so it reads no `{unread[0]}`.")
        # mmengine's runner insists on an optimiser.
        idle = OptimWrapper(torch.optim.SGD([torch.zeros(1)], lr=0))
        return {"train_cfg": {**loop, "type": FitLoop}, "optim_wrapper": idle}
    require_known_weights(cfg, [name for name, _ in model.named_parameters()])
    cls, length = (
        (IterLoop, "max_iters") if kind == "IterBasedTrainLoop" else (EpochLoop, "max_epochs")
    )
    if length not in loop:
        raise ManetError(f"The config sets no train_cfg.{length}.")
    return {"train_cfg": {**loop, "type": cls}} | {key: cfg.get(key) for key in OPTIMISING}
