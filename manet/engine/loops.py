"""The training loop of heads that are fitted, not descended: exemplars, SVMs and codebooks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from mmengine.optim import OptimWrapper
from mmengine.runner import EpochBasedTrainLoop, Runner
from torch.utils.data import DataLoader

from manet.engine.descent import DescentLoop
from manet.engine.keys import require_known_weights
from manet.errors import ManetError
from manet.models.heads.fitted import Examples
from manet.registry import LOOPS

DESCENT = ("optim_wrapper", "param_scheduler", "auto_scale_lr")


@LOOPS.register_module()
class FitLoop(EpochBasedTrainLoop):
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
            task, counts = model.tasks[name], examples.counts(len(model.tasks[name].labels))
            found = {
                x: n
                for i, (x, n) in enumerate(zip(task.labels, counts, strict=True))
                if i != task.background
            }
            logger.info(f"{name}: examples of {', '.join(f'{x} {n}' for x, n in found.items())}.")
            if absent := [label for label, count in found.items() if not count]:
                logger.warning(f"{name}: {', '.join(absent)} will never be predicted.")
        self.runner.call_hook("after_train_epoch")
        self._epoch += 1


def fit_model(model: Any, loader: Any, passes: int) -> dict[str, Examples]:
    """Fit a PoseRecognizer, and return what each of its heads was given."""
    batches = []
    for turn in range(passes):
        loader.sampler.set_epoch(turn)
        batches += [model.data_preprocessor(batch, True) for batch in loader]
    views = torch.cat([batch["inputs"] for batch in batches])
    labels = {name: torch.cat([batch["labels"][name] for batch in batches]) for name in model.tasks}
    samples = [loader.dataset.samples[i] for batch in batches for i in batch["indexes"]]
    names, ids = np.unique([s.example or s.name for s in samples], return_inverse=True)
    groups = np.unique([sample.group for sample in samples], return_inverse=True)[1]
    numbers = (torch.from_numpy(each).to(views.device) for each in (ids, groups))
    return model.fit(views, labels, *numbers, names.tolist())


def schedule(cfg: Mapping[str, Any], model: Any) -> dict[str, Any]:
    """The runner's arguments for the loop that the config asks for, if that suits the model."""
    loop = dict(cfg.get("train_cfg") or {})
    model.check_training(by_fitting=loop.get("type") == "FitLoop")
    if loop.get("type") == "FitLoop":
        if unread := [key for key in DESCENT if cfg.get(key)]:
            raise ManetError(f"FitLoop has no optimiser, so it reads no `{unread[0]}`.")
        # mmengine's runner insists on an optimiser.
        idle = OptimWrapper(torch.optim.SGD([torch.zeros(1)], lr=0))
        return {"train_cfg": {**loop, "type": LOOPS.get(loop["type"])}, "optim_wrapper": idle}
    require_known_weights(cfg, [name for name, _ in model.named_parameters()])
    if not loop.pop("by_epoch", False) or loop.get("type") not in (None, "EpochBasedTrainLoop"):
        raise ManetError("Set train_cfg=dict(by_epoch=True, max_epochs=N): runs save by epoch.")
    return {"train_cfg": {**loop, "type": DescentLoop}} | {key: cfg.get(key) for key in DESCENT}
