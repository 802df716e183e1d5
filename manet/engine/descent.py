"""The training loop of gradient descent, which can be taken up again at any step."""

from typing import Any

import numpy as np
import torch
from mmengine.runner import EpochBasedTrainLoop
from torch import nn


class DescentLoop(EpochBasedTrainLoop):
    """Every draw follows from the seed and the step, so resuming needs no generator's state."""

    def run_epoch(self) -> None:
        steps = len(self.dataloader)
        self.skipped = self.iter % steps
        self.dataloader.sampler.skipped = self.skipped * self.dataloader.batch_size
        # Accumulation restarts with each epoch, so that a checkpoint leaves no gradient pending.
        # The model serves only a warning about batch norm, which the runner has given already.
        self.runner.optim_wrapper.initialize_count_status(nn.Module(), self.skipped, steps)
        super().run_epoch()

    def run_iter(self, idx: int, data_batch: Any) -> None:
        runner, step = self.runner, self.skipped + idx
        entropy = np.random.SeedSequence((runner.seed, self.iter, runner.rank))
        torch.manual_seed(int(entropy.generate_state(1)[0]))
        super().run_iter(step, data_batch)
