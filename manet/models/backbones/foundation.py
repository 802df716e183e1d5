"""What backbones that come by name from a hub share: normalisation, tokens, and opening offline."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from manet.errors import ManetError

FOUNDATION_TYPES = ("TimmBackbone", "TransformersBackbone")
TOKENS = ("both", "patches", "summary")


class FoundationBackbone(nn.Module, ABC):
    """(B, 3, T, H, W) -> (B, C, T', H', W'). An image model sees each frame alone.

    Args:
        name: The model on its hub.
        pretrained: True for the hub's weights, False for random ones, or a saved copy of them.
        tokens: 'patches' as a feature map; the model's 'summary', such as its class token; or
            'both', with the summary's channels before each patch's. A model without a summary
            gives its patches.
        options: Changes to the architecture, as its library takes them.
        stored: What a checkpoint keeps of the architecture, so that nothing is fetched.
    """

    net: Any
    takes_clips = False

    def __init__(
        self,
        name: str,
        pretrained: bool | str | None = True,
        tokens: str = "both",
        options: Mapping[str, Any] | None = None,
        stored: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        if tokens not in TOKENS:
            raise ManetError(f"{name}: tokens must be one of {TOKENS}, not {tokens!r}.")
        self.name, self.tokens = name, tokens
        self.stored = self.load(False if stored else pretrained, dict(options or {}), stored)
        patches, summary = self.widths()
        if tokens == "summary" and not summary:
            raise ManetError(f"{name} has no summary token. Set tokens='patches'.")
        self.out_channels = patches * (tokens != "summary") + summary * (tokens != "patches")

    @property
    def preprocessor(self) -> dict[str, Any]:
        """The normalisation that the weights were trained with."""
        mean, std = ([255 * value for value in self.stored[key]] for key in ("mean", "std"))
        return {"type": "ClipPreprocessor", "mean": mean, "std": std}

    @abstractmethod
    def load(
        self,
        pretrained: bool | str | None,
        options: dict[str, Any],
        stored: Mapping[str, Any] | None,
    ) -> dict[str, Any]:
        """Make `net`, and return what to store: its `mean`, its `std`, and what else it takes."""

    @abstractmethod
    def widths(self) -> tuple[int, int]:
        """The channels of a patch, and of the summary or 0."""

    @abstractmethod
    def encode(self, pixels: Tensor) -> tuple[Tensor, Tensor | None]:
        """(N, 3, H, W) -> (N, C, H', W') patches and the (N, C') summary; or with time before H."""

    def forward(self, clips: Tensor) -> Tensor:
        try:
            patches, summary = self.encode(
                clips if self.takes_clips else clips.transpose(1, 2).flatten(0, 1)
            )
        except (AssertionError, ValueError) as error:
            raise ManetError(
                f"{self.name} does not take {tuple(clips.shape[2:])} frames and pixels: {error} "
                "Set the dataset's frames.length and crop.size."
            ) from error
        if summary is not None and self.tokens != "patches":
            summary = summary[:, :, None, None].to(patches.dtype)
            spread = summary.expand(-1, -1, *patches.shape[2:])
            patches = summary if self.tokens == "summary" else torch.cat([spread, patches], dim=1)
        if self.takes_clips:
            return patches
        return patches.unflatten(0, (-1, clips.shape[2])).transpose(1, 2)


def as_map(tokens: Tensor, *grid: int) -> Tensor:
    """(N, tokens, C), which end in those of the patches -> (N, C, *grid)."""
    return tokens[:, -math.prod(grid) :].mT.unflatten(2, grid)


def architectures_of(model: nn.Module) -> dict[str, Any]:
    """What a checkpoint stores of a model's foundation backbones, by `_place`."""
    return {
        _place(path, net.name): net.stored
        for path, net in model.named_modules(remove_duplicate=False)
        if isinstance(net, FoundationBackbone)
    }


def with_architectures(config: Any, architectures: Mapping[str, Any], path: str = "") -> Any:
    """A model's config, with each foundation backbone set to be built from what was stored."""
    if not isinstance(config, Mapping):
        return config
    filled = {
        key: with_architectures(value, architectures, f"{path}.{key}")
        for key, value in config.items()
    }
    if config.get("type") in FOUNDATION_TYPES:
        place = _place(path, config.get("name", ""))
        if not architectures.get(place):
            raise ManetError(f"The checkpoint does not hold the architecture of {place}.")
        filled["stored"] = architectures[place]
    return filled


def _place(path: str, name: str) -> str:
    """A backbone's name after its stream's, from its dotted path in a model or in its config."""
    stream = re.search(r"streams\.(\w+)", path)
    return f"{stream[1]}: {name}" if stream else name
