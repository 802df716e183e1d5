"""A learning rate that falls from the classifier down to the first layer."""

import math
import re

from torch import nn
from torch.optim import Optimizer

from manet.errors import ManetError

# Swin's layers.2.blocks.5, a ResNet's layer3.5, and TemporalConv's stages.1.
BLOCK = re.compile(r"\.(?:layers?\.?(\d+)(?:\.blocks)?|(?:stages|blocks))(?:\.(\d+))?[._]")


def layers_below_top(names: list[str]) -> dict[str, int]:
    """For a Recognizer's parameters: 0 for the classifiers, 1 for the last block, and so on.

    Branches and pathways that run side by side count alike. What lies between two stages counts
    with the block before it, and the stem is one more layer.
    """
    places: dict[str, tuple[int, float]] = {}
    for name in names:
        if match := BLOCK.search(name):
            places[name] = int(match[1] or 0), int(match[2]) if match[2] else math.inf
    if not (blocks := sorted({place for place in places.values() if math.isfinite(place[1])})):
        raise ManetError(
            "layer_decay_rate needs a backbone with numbered layers, stages or blocks."
        )
    in_blocks = [
        i for i, name in enumerate(names) if name in places and name.startswith("backbone.")
    ]
    found = {}
    for i, name in enumerate(names):
        if name in places:
            found[name] = 1 + sum(block > places[name] for block in blocks)
        else:
            is_stem = name.startswith("backbone.") and i < max(in_blocks, default=0)
            found[name] = len(blocks) + 1 if is_stem else 0
    return found


def decay_by_layer(model: nn.Module, optimizer: Optimizer, rate: float) -> None:
    """Scale the rate of each group, which mmengine has made for each parameter."""
    if not 0 < rate <= 1:
        raise ManetError("optim_wrapper.paramwise_cfg.layer_decay_rate must be within (0, 1].")
    names = {weight: name for name, weight in model.named_parameters()}
    depths = layers_below_top(list(names.values()))
    for group in optimizer.param_groups:
        group["lr"] *= rate ** depths[names[group["params"][0]]]
