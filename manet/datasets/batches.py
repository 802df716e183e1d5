"""Stacking samples into batches."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import default_collate


def collate(items: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """All V views of B samples as `inputs`, with each one's (B, V) share in `view_weights`."""
    views = [torch.from_numpy(view) for item in items for view in item["views"]]
    if len({len(view) for view in views}) > 1:  # Recordings of different lengths end in zeros.
        views = list(pad_sequence(views, batch_first=True))
    return {
        "inputs": default_collate(views),  # In a worker, this stacks straight into shared memory.
        "view_weights": torch.block_diag(*(torch.from_numpy(item["weights"]) for item in items)),
        "labels": default_collate([item["labels"] for item in items]),
        "indexes": [item["index"] for item in items],
    }
