"""Compiling a recognizer's backbone and branches."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor


def compile_features(model: Any, options: Mapping[str, Any]) -> None:
    """Training gets a graph for each shape, and testing one for any number of views.

    In training, dynamic shapes or a limit that is reached would make the kernels depend on the
    order in which shapes came. A resumed run would then end with other bits.
    """
    eager = model.features
    compiled = torch.compile(eager, **{"dynamic": False, **options})
    torch._dynamo.config.cache_size_limit = torch._dynamo.config.accumulated_cache_size_limit

    def features(inputs: Any) -> dict[str, Tensor]:
        if model.training:
            return compiled(inputs)
        if not torch.is_tensor(inputs) or inputs.ndim != 5:  # Only clips are worth the wait.
            return eager(inputs)
        # A lone view would get a graph of its own, so it goes twice.
        views = inputs.repeat_interleave(2, dim=0) if len(inputs) == 1 else inputs
        views = views.contiguous(memory_format=torch.channels_last_3d)
        torch._dynamo.maybe_mark_dynamic(views, 0)
        return {name: rows[: len(inputs)] for name, rows in compiled(views).items()}

    model.features = features
