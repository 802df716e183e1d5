"""mmengine's Runner, with our checkpoints, a chosen device, a scaled rate and a quieter console."""

import logging
import platform
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import torch
from mmengine.logging import MMLogger
from mmengine.model import MMDistributedDataParallel
from mmengine.runner import Runner
from torch import nn

from manet.engine.averaging import EMAHook
from manet.engine.checkpoint import Checkpoint
from manet.engine.compiling import compile_features
from manet.engine.hooks import LossHook
from manet.engine.layer_decay import decay_by_layer
from manet.errors import ManetError
from manet.models.weights import load_strictly

# mmengine's messages that go to the log file only.
CHATTER = re.compile(
    r"Environment:|Config:|Exp name:|Hooks will be|paramwise_options|Resumed iteration number"
    r"|\S+ is skipped since its requires|(Epoch|Iter)\((val|test)\) .*/(mAP|top1|mR2)"
)


def fused(optimizer: dict[str, Any]) -> dict[str, Any]:
    """An optimiser's config with one kernel for all weights, unless it chooses for itself."""
    has_kernel = optimizer.get("type") in ("SGD", "Adam", "AdamW")
    has_chosen = optimizer.keys() & {"fused", "foreach", "differentiable"}
    return {**optimizer, "fused": True} if has_kernel and not has_chosen else optimizer


class ManetRunner(Runner):
    """Starts from `checkpoint` if there is one: from its weights, or with `resume` where it was."""

    def __init__(self, device: torch.device, checkpoint: Checkpoint | None, **runner: Any) -> None:
        self.device, self.checkpoint, self.losses = device, checkpoint, LossHook()
        super().__init__(**runner)

    @property
    def averaging(self) -> EMAHook | None:
        return next((hook for hook in self.hooks if isinstance(hook, EMAHook)), None)

    @property
    def accumulated_batches(self) -> int:
        return self.optim_wrapper._accumulative_counts

    def setup_env(self, env_cfg: dict[str, Any]) -> None:
        """mmengine forks loader workers on macOS too, where that is not safe."""
        processes = {"mp_start_method": "fork", **env_cfg.get("mp_cfg", {})}
        if sys.platform != "linux" and processes["mp_start_method"] == "fork":
            processes["mp_start_method"] = "spawn"
        super().setup_env({**env_cfg, "mp_cfg": processes})

    def _log_env(self, env_cfg: dict[str, Any]) -> None:
        """mmengine's own asks for a C++ compiler, and fails on Windows without one."""
        packages = ", ".join(f"{name} {version(name)}" for name in ("manet", "torch", "mmengine"))
        gpu = f", {torch.cuda.get_device_name(self.device)}" if self.device.type == "cuda" else ""
        system = f"{platform.platform()}, Python {platform.python_version()}{gpu}"
        self.logger.info(f"Environment: {system}, {packages}.")
        self.logger.info(f"Config:\n{self.cfg.pretty_text}")

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        logger = super().build_logger(*args, **kwargs)
        for handler in logger.handlers:
            if not isinstance(handler, logging.FileHandler):
                handler.addFilter(lambda record: not CHATTER.match(str(record.msg)))
        return logger

    def wrap_model(self, model_wrapper_cfg: Any, model: nn.Module) -> nn.Module:
        self.recognizer: Any = model.to(self.device)
        if not (self.distributed and any(weight.requires_grad for weight in model.parameters())):
            return model
        return MMDistributedDataParallel(
            module=model,
            device_ids=[self.device] if self.device.type == "cuda" else None,
            find_unused_parameters=self.cfg.get("find_unused_parameters", False),
        )

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        if self.device.type == "cuda" and isinstance(optim_wrapper, dict):
            optim_wrapper = {**optim_wrapper, "optimizer": fused(optim_wrapper["optimizer"])}
        built = super().build_optim_wrapper(optim_wrapper)
        rules = (self.cfg.get("optim_wrapper") or {}).get("paramwise_cfg") or {}
        if (rate := rules.get("layer_decay_rate")) is not None:
            decay_by_layer(self.recognizer, built.optimizer, rate)
        return built

    def _maybe_compile(self, target: str) -> None:
        if options := self.cfg.get("compile"):
            compile_features(self.recognizer, {} if options is True else options)
            self.logger.info("The model is compiled, so its first steps take longer.")

    def scale_lr(self, optim_wrapper: Any, auto_scale_lr: Any = None) -> None:
        """Unlike mmengine's, this counts accumulated batches."""
        size = self.train_dataloader.batch_size * self.world_size * self.accumulated_batches
        if auto_scale_lr and auto_scale_lr.get("enable"):
            if not auto_scale_lr.get("base_batch_size"):
                raise ManetError("auto_scale_lr needs the base_batch_size that the rate is for.")
            for group in optim_wrapper.param_groups:
                group["lr"] *= size / auto_scale_lr["base_batch_size"]
        rate = max(group["lr"] for group in optim_wrapper.param_groups)
        if rate:
            self.logger.info(f"{size} samples a step, at a learning rate of {rate:.3g}.")

    def train(self) -> nn.Module:
        with self._finishing():
            return super().train()

    def test(self) -> dict[str, float]:
        with self._finishing():
            self._maybe_compile("test_step")
            return super().test()

    @contextmanager
    def _finishing(self) -> Iterator[None]:
        """Close the logs of a run that fails, and take the traceback out of a loader's error."""
        try:
            yield
        except BaseException as error:
            self.visualizer.close()  # mmengine does so only at a run's proper end.
            inner = re.fullmatch(r"Caught (\w+) in .*\.\1: (.*)", str(error), re.DOTALL)
            if inner and isinstance(error, ManetError):
                raise type(error)(inner[2].strip()) from error
            raise

    def dump_config(self) -> None:
        """`train` writes config.py itself; a test must not replace the record of the training."""

    def load_or_resume(self) -> None:
        if self.checkpoint is None:
            return
        weights, progress = self.checkpoint.state_dict, self.checkpoint.progress
        if self._resume and "ema" in progress:  # Training goes on from the unaveraged weights.
            weights = weights | progress["ema"]["weights"]
        load_strictly(self.recognizer, weights, self.checkpoint.path)
        if self.averaging:
            self.averaging.start_from(self.checkpoint.state_dict, progress if self._resume else {})
        self.logger.info(f"Loaded {self.checkpoint.path}, of epoch {progress['epoch']}.")
        if self._resume:
            self._restore(progress)
        self.checkpoint = None

    def _restore(self, progress: dict[str, Any]) -> None:
        optimizer, loop = self.optim_wrapper.optimizer, self.train_loop
        # Only the state is stored. Rates follow from the config, so a run can be made longer.
        optimizer.load_state_dict({**optimizer.state_dict(), "state": progress["optimizer"]})
        epochs, per_epoch = progress["epoch"], len(loop.dataloader)
        per_step = loop.dataloader.batch_size * self.world_size
        steps = min(progress.get("samples", 0) // per_step, per_epoch - 1)
        self._replay_schedule(epochs, per_epoch, steps)
        loop._epoch, loop._iter = epochs, epochs * per_epoch + steps

    def _replay_schedule(self, epochs: int, steps_per_epoch: int, steps: int) -> None:
        schedulers = self.param_schedulers or []
        if any(getattr(scheduler, "need_val_args", False) for scheduler in schedulers):
            raise ManetError("A run whose learning rate follows val metrics cannot be resumed.")
        one_step = [s for s in schedulers if not s.by_epoch]
        one_epoch = one_step * steps_per_epoch + [s for s in schedulers if s.by_epoch]
        with warnings.catch_warnings(action="ignore"):  # ... of steps without the optimiser's.
            for scheduler in one_epoch * epochs + one_step * steps:
                scheduler.step()
