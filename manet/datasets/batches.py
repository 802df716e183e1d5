"""Stacking samples into batches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import default_collate


def collate(items: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """All V views of B samples as `inputs`, with each one's (B, V) share in `view_weights`.

    With streams, `inputs` has for each its `views` or their cached `features`, and the `weights`.
    A sample that lacks the stream has no views in it, and so a row of zeros.
    """
    batch: dict[str, Any] = {
        key: default_collate([item[key] for item in items])
        for key in ("labels", "label_weights")
        if key in items[0]
    }
    if "streams" in items[0]:
        streams = {name: [item["streams"][name] for item in items] for name in items[0]["streams"]}
        batch["inputs"] = {name: stacked(own) for name, own in streams.items()}
    else:
        batch["inputs"], batch["view_weights"] = stacked(items).values()
    return batch | {"indexes": [item["index"] for item in items]}


def stacked(items: Sequence[dict[str, Any] | None]) -> dict[str, Tensor]:
    """One input's `views` or `features`, then their `weights`."""
    present = [item for item in items if item]
    counts = [len(item["weights"]) if item else 0 for item in items]
    weights = torch.zeros(len(items), sum(counts))
    if not present:
        return {"weights": weights}
    shares = np.concatenate([item["weights"] for item in present])
    weights.numpy()[np.repeat(np.arange(len(items)), counts), np.arange(len(shares))] = shares
    kind = "features" if "features" in present[0] else "views"
    views = [torch.from_numpy(view) for item in present for view in item[kind]]
    if len({len(view) for view in views}) > 1:  # Recordings of different lengths end in zeros.
        views = list(pad_sequence(views, batch_first=True))
    # In a worker, this stacks straight into shared memory.
    return {kind: default_collate(views), "weights": weights}
