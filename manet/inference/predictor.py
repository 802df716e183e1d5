"""A checkpoint, with the training's own code for turning a stretch of a recording into views."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import torch

from manet.datasets.batches import collate
from manet.engine.checkpoint import Checkpoint
from manet.errors import ManetError
from manet.registry import DATASETS, TRANSFORMS, build

BATCH = 256


class Model:
    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        self.spec, self.network = checkpoint.spec, checkpoint.build().to(device)
        self.path, self.tasks = checkpoint.path, self.network.tasks
        self.dataset_config = inputs = checkpoint.inputs
        checkpoint.require_registered(inputs, DATASETS, TRANSFORMS)
        where = {"sequences": ""} if inputs["type"] == "SequenceDataset" else {}
        self.dataset = build(
            DATASETS, inputs, root="", sources=[], tasks=self.tasks, split="test", **where
        )

    @torch.no_grad()
    def score(self, contents: Iterable[Any], batch: int = BATCH) -> dict[str, np.ndarray]:
        """(contents, ...) outputs by key. Each content is what the dataset's `views` takes."""
        outputs: dict[str, list[np.ndarray]] = {}
        remaining = iter(contents)
        while some := list(islice(remaining, batch)):
            items = [
                self.dataset.item(content, None) | {"labels": {}, "index": 0} for content in some
            ]
            found = self.network.test_step(collate(items))
            for key in found[0]:
                outputs.setdefault(key, []).append(
                    torch.stack([one[key] for one in found]).cpu().numpy()
                )
        joined = {key: np.concatenate(parts) for key, parts in outputs.items()}
        if not all(np.isfinite(values).all() for values in joined.values()):
            raise ManetError("The model's scores are not finite.")
        return joined
