"""Several small networks from a window to its class and phase, trained side by side."""

import numpy as np
import torch
from torch import Tensor, nn

from manet.spotting.features import BINS, Windows

HIDDEN, DROPOUT, RATE, DECAY = 128, 0.3, 4e-3, 0.05
PHASES = 3  # of a bout: its beginning, middle and end
TEMPO = 0.3  # log of the most that the pace changes
BIN_DROPOUT, SHIFT, MIXING = 0.1, 0.3, 0.3


class Networks(nn.Module):
    """Output 0 is background, and each class has one for each of its phases."""

    def __init__(self, count: int, width: int, classes: int) -> None:
        super().__init__()
        inputs, self.outputs = (2 * BINS + 2) * width, 1 + PHASES * classes
        self.first = nn.Parameter(torch.randn(count, inputs, HIDDEN) / inputs**0.5)
        self.first_bias = nn.Parameter(torch.zeros(count, 1, HIDDEN))
        self.last = nn.Parameter(0.02 * torch.randn(count, HIDDEN, self.outputs))
        self.last_bias = nn.Parameter(torch.zeros(count, 1, self.outputs))

    def forward(self, windows: Tensor, members: slice = slice(None)) -> Tensor:
        """(N, inputs) for all members, or (members, N, inputs) -> (members, N, outputs) logits."""
        hidden = (windows @ self.first[members] + self.first_bias[members]).relu()
        if self.training:
            hidden = hidden * (torch.rand(hidden.shape[1:]) > DROPOUT) / (1 - DROPOUT)
        return hidden @ self.last[members] + self.last_bias[members]

    def fit(self, windows: Windows, rows: np.ndarray, targets: np.ndarray) -> None:
        """Go on training, on (batches, members, N) rows and their (..., outputs) targets.

        A target is probabilities, or -1 at each output that it is known not to be.
        """
        optimiser = torch.optim.AdamW(self.parameters(), RATE, weight_decay=DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, RATE, total_steps=len(rows), pct_start=0.15, cycle_momentum=False
        )
        self.train()
        for batch, wanted in zip(rows, torch.from_numpy(targets), strict=True):
            found = self(_varied(windows, batch)).log_softmax(dim=2)
            allowed = found.masked_fill(wanted < 0, -1e4).logsumexp(dim=2)
            optimiser.zero_grad()
            (-(wanted.clamp(0) * found).sum(dim=2) - allowed).mean().backward()
            optimiser.step()
            schedule.step()
        self.eval()


def _varied(windows: Windows, rows: np.ndarray) -> Tensor:
    """(members, N) rows -> their windows, at another pace and as if of another person."""
    count = rows.size
    pace = 2 * torch.rand(count, 1) - 1 + torch.rand(count, 2) - 0.5
    found = windows.at(rows.ravel(), (TEMPO * pace).exp())
    found *= torch.rand(count, found.shape[1], 1) > BIN_DROPOUT
    found += SHIFT * torch.randn(rows.shape[1], 1, found.shape[2]).repeat(len(rows), 1, 1)
    others = found.roll(7, 0) - found.roll(rows.shape[1] // 2 + 3, 0)
    return found.addcmul(others, MIXING * (2 * torch.rand(count, 1, 1) - 1)).view(*rows.shape, -1)
