"""The second stage's networks: (B, W, C) histograms -> (B, width, 1, 1, 1).

Their outputs are averaged over time, so a recording may have any length.
"""

from torch import Tensor, nn

from manet.registry import MODELS


@MODELS.register_module()
class SequenceLSTM(nn.Module):
    def __init__(self, in_channels: int, width: int = 64) -> None:
        super().__init__()
        self.lstm = nn.LSTM(in_channels, width, batch_first=True)
        self.out_channels = width

    def forward(self, histograms: Tensor) -> Tensor:
        return _mean_over_time(self.lstm(histograms)[0], histograms)


@MODELS.register_module()
class SequenceConv(nn.Module):
    def __init__(self, in_channels: int, width: int = 64, kernel: int = 5) -> None:
        super().__init__()
        self.conv = nn.Conv1d(in_channels, width, kernel, padding="same")
        self.out_channels = width

    def forward(self, histograms: Tensor) -> Tensor:
        return _mean_over_time(self.conv(histograms.mT).relu().mT, histograms)


def _mean_over_time(outputs: Tensor, histograms: Tensor) -> Tensor:
    """Rows of zeros are padding, or a time when nobody was visible."""
    used = histograms.any(dim=2, keepdim=True)
    return ((outputs * used).sum(dim=1) / used.sum(dim=1).clamp(min=1))[..., None, None, None]
