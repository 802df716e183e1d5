"""A checkpoint's model, run on the samples of one recording through the input it was trained on."""

import time
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch

from manet.datasets.batches import collate
from manet.datasets.sample import Sample
from manet.engine.checkpoint import Checkpoint
from manet.evaluation.predictions import Predictions
from manet.evaluation.timeline import BoutRules
from manet.io.journal import Journal, join
from manet.registry import INPUTS, TRANSFORMS, build

SAVE_EVERY = 20.0  # seconds of work


class Predictor:
    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        self.checkpoint, self.model = checkpoint, checkpoint.build().to(device)
        self.tasks = self.model.tasks
        checkpoint.require_registered(checkpoint.inputs, INPUTS, TRANSFORMS)
        self.input = build(INPUTS, checkpoint.inputs)
        self.step = checkpoint.spec.get("step") or self.input.default_step
        self.rules = BoutRules.of(checkpoint.spec.get("bouts"), checkpoint.spec.get("step"))

    def predict(
        self, samples: Sequence[Sample], wanted: Sequence[int], journal: Journal | None = None
    ) -> Predictions:
        """Score the samples at the `wanted` places. A journal lets a killed run resume."""
        pieces = [journal.joined()] if journal else []
        todo = np.setdiff1d(wanted, pieces[0]["rows"] if pieces else []).astype(int)
        remaining = [samples[i] for i in todo]
        contents = self.input.stream(remaining, self.checkpoint.spec["frame_rate"])
        saved, saved_at = len(pieces), time.monotonic()
        while remaining and (batch := list(islice(contents, self.input.batch_size))):
            rows = todo[[i for i, _ in batch]]
            pieces.append({"rows": rows, **self.outputs([content for _, content in batch])})
            if journal is not None and time.monotonic() - saved_at >= SAVE_EVERY:
                journal.append(join(pieces[saved:]))
                saved, saved_at = len(pieces), time.monotonic()
        outputs = join(pieces)
        rows = outputs.get("rows", todo[:0])
        return Predictions.collect(samples, self.tasks, rows, outputs, self.model.example_names)

    @torch.no_grad()
    def outputs(self, contents: Sequence[Any]) -> dict[str, np.ndarray]:
        """The model's (B, ...) outputs for one batch."""
        items = [
            self.input.item(content, None) | {"labels": {}, "index": 0} for content in contents
        ]
        found = self.model.test_step(collate(items))
        return {key: torch.stack([one[key] for one in found]).cpu().numpy() for key in found[0]}
