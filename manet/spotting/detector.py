"""A taught model: for each set of classes that exclude one another, a detector of their bouts."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.ndimage import minimum_filter1d
from scipy.special import expit, softmax
from torch import nn

from manet.registry import MODELS
from manet.spotting.bouts import ClassRules
from manet.spotting.features import Embedding, Windows
from manet.spotting.movement import Movement
from manet.spotting.nearest import FAR, Nearest
from manet.spotting.networks import PHASES, Networks
from manet.tasks import Task

MEMBERS = 6
TRUST_IN_DISTANCE = 10
# A class fades, this steeply, where its rejected bouts lie at this share of its examples' distance.
REJECTION, NEARER = 15, 0.85


class Looked(NamedTuple):
    """A detector's view of one movement."""

    probabilities: np.ndarray  # (steps, outputs)
    windows: Windows
    distances: np.ndarray  # (steps, 2 × classes)


class Detector(nn.Module):
    """Args:
    reach: The steps that a window takes in on either side.
    rules: The fields of each class's `ClassRules`.
    examples: The names of those that it was taught from.
    lean: What is taken off the logit of background.
    limit: The distance from all examples beyond which a window is background.
    """

    def __init__(
        self,
        part: str,
        step: float,
        reach: float,
        rules: Sequence[Mapping[str, Any]],
        examples: Sequence[str],
        lean: float = 0,
        limit: float = FAR,
    ) -> None:
        super().__init__()
        self.step, self.examples, self.lean, self.limit = step, examples, lean, limit
        self.rules = [ClassRules(**own) for own in rules]
        self.embedding, self.nearest = Embedding(part, reach), Nearest(len(rules))
        self.networks = Networks(MEMBERS, self.embedding.width, len(rules))

    def config(self) -> dict[str, Any]:
        return {
            "part": self.embedding.part,
            "reach": self.embedding.reach,
            "rules": [asdict(own) for own in self.rules],
            **{key: getattr(self, key) for key in ("examples", "lean", "limit")},
        }

    @torch.no_grad()
    def forward(self, movement: Movement) -> Looked:
        windows = Windows(self.embedding, [movement.joints], [len(movement)])
        rows = windows.starts[0] + np.arange(len(movement))
        logits, distances = [], []
        for chunk in np.array_split(rows, len(rows) // 2048 + 1):
            inputs = windows.at(chunk).flatten(1)
            logits.append(self.networks(inputs).mean(dim=0).numpy())
            distances.append(self.nearest(inputs))
        joined = np.concatenate(distances)
        return Looked(self.probabilities(np.concatenate(logits), joined, movement), windows, joined)

    def probabilities(
        self, logits: np.ndarray, distances: np.ndarray, movement: Movement
    ) -> np.ndarray:
        """(steps, outputs). The networks say whether a class is shown, and distances help to say
        which. One whose limbs are not seen, or whose rejected bouts are nearer, has none.
        """
        spans = 2 * [int(own.usual / self.step / 2) | 1 for own in self.rules]
        least = [
            minimum_filter1d(d, n, mode="nearest") for d, n in zip(distances.T, spans, strict=True)
        ]
        near, rejected = np.split(np.column_stack(least).clip(1e-6), 2, axis=1)
        possible = self.visible(movement) * expit(REJECTION * (rejected / near - NEARER))
        nearest = near.min(axis=1, keepdims=True)
        shown = 1 - softmax(logits - self.lean * np.eye(logits.shape[1])[0], axis=1)[:, :1]
        shown *= expit(20 * (1 - nearest / self.limit))
        which = logits[:, 1:] - TRUST_IN_DISTANCE * (near / nearest).repeat(PHASES, axis=1)
        classes = shown * softmax(which, axis=1) * possible.repeat(PHASES, axis=1)
        return np.column_stack([1 - classes.sum(axis=1), classes]).astype(np.float32)

    def visible(self, movement: Movement) -> np.ndarray:
        """(steps, classes)."""
        return np.column_stack([movement.sees(own.limbs) for own in self.rules])

    @torch.no_grad()
    def examples_behind(self, looked: Looked, first: int, stop: int, label: int) -> str:
        steps = np.linspace(first, stop - 1, 7)[2:-2].round().astype(int)
        inputs = looked.windows.at(looked.windows.starts[0] + steps).flatten(1)
        return "; ".join(self.examples[i] for i in self.nearest.examples(inputs, label))


@MODELS.register_module()
class Spotter(nn.Module):
    """What `manet.teach` makes.

    Args:
        tasks: For each part of the body, its labels.
        step: The seconds that one score covers.
        detectors: The arguments of each.
    """

    def __init__(
        self,
        tasks: Mapping[str, Sequence[str]],
        step: float,
        detectors: Sequence[Mapping[str, Any]],
    ) -> None:
        super().__init__()
        self.tasks = {part: Task(part, "single_label", labels) for part, labels in tasks.items()}
        self.step = step
        self.detectors: Any = nn.ModuleList(Detector(step=step, **own) for own in detectors)

    def config(self) -> dict[str, Any]:
        return {
            "type": type(self).__name__,
            "tasks": {part: task.labels for part, task in self.tasks.items()},
            "step": self.step,
            "detectors": [detector.config() for detector in self.detectors],
        }
