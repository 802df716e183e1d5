"""Nearest neighbours among a few examples, with a calibrated "none of these"."""

import json
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from manet.errors import ManetError
from manet.models.heads.discriminant import discriminant
from manet.models.heads.fitted import Examples, FittedHead
from manet.registry import MODELS
from manet.tasks import Task

FOLDS, CLUSTERS, SHOWN = 3, 8, 3
FAR = 1e6
BEYOND = 2  # times the limit


@MODELS.register_module()
class KNNHead(FittedHead):
    """A class is as near as the mean of its `k` nearest exemplars.

    Args:
        shrinkage: Of the learned metric towards the plain one. None compares features as they are.
        reach: For a task with a background class. Held-out examples show how far a true match can
            lie, and this quantile of their distances is the limit. Uncoded windows beyond it
            become exemplars of background; nearer ones may be uncoded examples, and are not used.
            None leaves background to its own examples.
        temperature: Of the scores, as a share of the nearest class's distance.
    """

    projection: Tensor  # (C, D), or empty
    exemplars: Tensor  # (M, D), sorted by class
    classes: Tensor
    sources: Tensor  # (M,) places in `examples`
    names: Tensor  # those, as UTF-8 JSON
    limit: Tensor

    def __init__(
        self,
        task: Task,
        backbone: Any,
        k: int = 8,
        shrinkage: float | None = 0.5,
        reach: float | None = 0.4,
        temperature: float = 0.2,
    ) -> None:
        super().__init__(task, ("projection", "exemplars", "classes", "sources", "names", "limit"))
        if k < 1 or temperature <= 0 or not 0 <= (reach or 0) <= 1:
            raise ManetError(
                "KNNHead needs k from 1, a temperature above 0, and a reach from 0 to 1."
            )
        self.k, self.shrinkage, self.temperature = k, shrinkage, temperature
        self.reach = None if task.background is None else reach

    @property
    def examples(self) -> list[str]:
        return json.loads(bytes(self.names.tolist()))

    def fit(self, examples: Examples) -> None:
        coded = examples.where(examples.classes >= 0)
        # With few classes, the directions between them would hide how unlike them a window is.
        few = self.reach is not None or len(coded.classes.unique()) == 1
        others = cluster_centres(examples.features, CLUSTERS) if few else examples.features[:0]
        self.limit = torch.tensor(FAR, device=others.device)
        if self.reach is not None:
            self.limit = self._held_out_distances(coded, others).quantile(self.reach)
        self._learn(coded, others)
        if self.reach is not None:
            unlike = examples.classes < 0
            distances = self.distances(examples.features[unlike])
            distances[:, self.task.background] = FAR
            unlike[unlike.clone()] = distances.amin(dim=1) > self.limit
            classes = torch.where(unlike, self.task.background or 0, examples.classes)
            self._store(replace(examples, classes=classes).where(classes >= 0))
        self.names = torch.tensor(list(json.dumps(examples.names).encode()), dtype=torch.uint8).to(
            others.device
        )

    def classify(self, features: Tensor) -> Tensor:
        distances = self.distances(features)
        if self.reach is not None:  # What is like nothing seen before is background too.
            distances[:, self.task.background].clamp_(max=BEYOND * self.limit)
        return -distances / (self.temperature * distances.amin(dim=1, keepdim=True) + 1e-9)

    def distances(self, features: Tensor) -> Tensor:
        """(B, C) -> (B, classes). A class without examples is FAR."""
        counts = self.classes.bincount(minlength=len(self.task.labels)).tolist()
        columns = [
            to_class.topk(min(self.k, to_class.shape[1]), largest=False)
            .values.mean(dim=1)
            .nan_to_num(FAR)
            for to_class in self._to_exemplars(features).split(counts, dim=1)
        ]
        return torch.stack(columns, dim=1)

    def explain(self, features: Tensor) -> Tensor:
        """(B, C) -> (B, classes, 3): each class's nearest places in `examples`, or -1."""
        kinds, kind = torch.stack([self.classes, self.sources]).unique(dim=1, return_inverse=True)
        distances = self._to_exemplars(features)
        nearest = distances.new_full((len(features), kinds.shape[1]), torch.inf)
        nearest.scatter_reduce_(1, kind.expand_as(distances), distances, "amin")
        found = torch.full((len(features), len(self.task.labels), SHOWN), -1, device=kind.device)
        for label in kinds[0].unique():
            of_class = kinds[0] == label
            order = nearest[:, of_class].argsort(dim=1)[:, :SHOWN]
            found[:, label, : order.shape[1]] = kinds[1, of_class][order]
        return found

    def _to_exemplars(self, features: Tensor) -> Tensor:
        return torch.cdist(self._project(features), self.exemplars)

    def _project(self, features: Tensor) -> Tensor:
        return features @ self.projection if len(self.projection) else features

    def _learn(self, coded: Examples, others: Tensor) -> None:
        if self.shrinkage is not None:
            self.projection = discriminant(coded.features, coded.classes, others, self.shrinkage)
        self._store(coded)

    def _store(self, examples: Examples) -> None:
        ordered = examples.where(examples.classes.argsort(stable=True))
        self.exemplars = self._project(ordered.features)
        self.classes, self.sources = ordered.classes, ordered.ids

    def _held_out_distances(self, coded: Examples, others: Tensor) -> Tensor:
        """How far examples lie from their own class when it is learned without them."""
        # Other people's examples lie further off, so subjects are held out where there are several.
        for units in (coded.groups, coded.ids + len(coded.names) * coded.classes):
            folds, found = units.unique(return_inverse=True)[1] % FOLDS, []
            for fold in folds.unique() if folds.any() else ():
                self._learn(coded.where(folds != fold), others)
                held = coded.where((folds == fold) & (coded.classes != self.task.background))
                to_own_class = self.distances(held.features).gather(1, held.classes[:, None])
                found.append(to_own_class[to_own_class < FAR])
            if sum(map(len, found)):
                return torch.cat(found)
        raise ManetError(
            f"To tell what is none of the classes of {self.task.name}, one of them needs at least "
            "two examples."
        )


def cluster_centres(features: Tensor, count: int) -> Tensor:
    from sklearn.cluster import KMeans

    means = KMeans(min(count, len(features)), n_init=1, max_iter=10, random_state=0)
    return torch.tensor(means.fit(features.cpu().numpy()).cluster_centers_).to(features)
