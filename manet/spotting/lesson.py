"""What a detector is taught from, and what its examples tell of each class before any training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from manet.pose.normalise import HIPS, TORSO
from manet.pose.skeleton import NECK, PARTS, indexes, mirrored
from manet.spotting.bouts import ClassRules
from manet.spotting.features import geometry
from manet.spotting.movement import LIMBS, Movement

NO_LABEL = -1  # of an example of background
FOLDS, EVERY_FOLD = 3, -1
SAMPLE = 10_000  # steps of a recording, from which its usual posture is judged
MOST_JUDGED = 40  # examples of a class, from which its nature is judged
LEAST_COURSE = 0.15  # the likeness of examples' courses, under which a class is held
STILL, STEADY = 0.1, 0.3  # Limbs change less: in torsos, or of how far they are from the usual.
MIRROR_GAIN = 0.8  # A mirror brings a class at least this much nearer to its twin.
NEEDED, FREE = 0.85, 0.3  # of the most telling limb's effect


class Example(NamedTuple):
    movement: int
    first: int  # steps
    stop: int
    label: int
    name: str
    subject: str
    is_rejected: bool = False  # The span is known not to be of this class, and no more.


@dataclass
class Lesson:
    """Classes of one part of the body, of which one is shown at a time."""

    part: str
    labels: list[str]
    step: float
    movements: Sequence[Movement]
    examples: list[Example]
    uncoded: list[np.ndarray]  # for each movement, (steps,): nobody has said what is done there
    accompanied: list[np.ndarray]  # the same: a class of another lesson is coded there

    @cached_property
    def positives(self) -> list[Example]:
        return [e for e in self.examples if e.label != NO_LABEL and not e.is_rejected]

    @cached_property
    def is_of_clips(self) -> bool:
        """Whether the coded recordings hold little but their examples."""
        coded = sum(len(self.movements[i]) for i in {e.movement for e in self.positives})
        return sum(e.stop - e.first for e in self.positives) > 0.85 * coded

    @cached_property
    def rules(self) -> list[ClassRules]:
        rules = []
        for label, name in enumerate(self.labels):
            lengths = [(e.stop - e.first) * self.step for e in self.positives if e.label == label]
            effects = self._limb_effects[label]
            limbs = [limb for limb, effect in effects.items() if effect >= NEEDED]
            limbs = ["trunk", *(["legs"] if self.part == "lower" else limbs)]
            rules.append(
                ClassRules.of(name, lengths, self._is_held(label), [*dict.fromkeys(limbs)])
            )
        return rules

    def free_limbs(self, label: int) -> list[str]:
        """Those that may do anything while the class is shown."""
        effects = self._limb_effects[label]
        return [limb for limb in ("arms", "legs") if effects.get(limb, 1) < FREE]

    @cached_property
    def twins(self) -> list[int | None]:
        """Each class in a mirror: mostly itself, or else its other side's, or None if unsure."""
        plain, flipped = (
            np.array([self._outline(label, flip) for label in range(len(self.labels))])
            for flip in (False, True)
        )
        apart, in_a_mirror = (np.linalg.norm(s[:, None] - plain, axis=2) for s in (plain, flipped))
        twins: list[int | None] = [*range(len(self.labels))]
        pairs = combinations(range(len(self.labels)), 2)
        alike = [pair for pair in pairs if in_a_mirror[pair] < MIRROR_GAIN * apart[pair]]
        for label in {label for pair in alike for label in pair}:
            twins[label] = None
        for a, b in sorted(alike, key=lambda pair: in_a_mirror[pair]):
            if twins[a] is None and twins[b] is None:
                twins[a], twins[b] = b, a
        return twins

    @cached_property
    def folds(self) -> np.ndarray:
        """(examples,) the fold that leaves each one out. A subject's stay together if they can."""
        labels = np.array([-2 if e.is_rejected else e.label for e in self.examples]) + 2
        subjects = np.unique([e.subject for e in self.examples], return_inverse=True)[1]
        folds, counts = np.zeros(len(labels), int), np.zeros((FOLDS, labels.max() + 1))
        for subject in np.argsort(-np.bincount(subjects), kind="stable"):
            own = np.bincount(labels[subjects == subject], minlength=counts.shape[1])
            folds[subjects == subject] = fold = np.argmin(counts @ (own + 0.01))
            counts[fold] += own
        for label in np.unique(labels):
            members = np.flatnonzero(labels == label)
            if len(members) == 1:
                folds[members] = EVERY_FOLD
            elif np.bincount(folds[members]).max() > 0.7 * len(members):
                folds[members] = np.arange(len(members)) * FOLDS // len(members)
        return folds

    @cached_property
    def offsets(self) -> np.ndarray:
        """(movements + 1,) where each one's steps begin, among those of all."""
        return np.cumsum([0, *map(len, self.movements)])

    def steps_of(self, example: Example) -> slice:
        offset = self.offsets[example.movement]
        return slice(offset + example.first, offset + example.stop)

    def joints_of(self, example: Example, margin: int = 0) -> np.ndarray:
        joints = self.movements[example.movement].joints
        return joints[max(example.first - margin, 0) : example.stop + margin]

    def _judged(self, label: int) -> list[Example]:
        own = [example for example in self.positives if example.label == label]
        return own[:: len(own) // MOST_JUDGED + 1]

    def _pieces(self, joints: np.ndarray, count: int) -> np.ndarray:
        """(count, C): the mean geometry in each of so many equal pieces."""
        values = geometry(joints, self.part).numpy()
        rows = ((np.arange(count * 10) + 0.5) * len(values) / count / 10).astype(int)
        return values[rows].reshape(count, 10, -1).mean(axis=1)

    def _outline(self, label: int, flip: bool) -> np.ndarray:
        spans = map(self.joints_of, self._judged(label))
        return np.mean([self._pieces(mirrored(j) if flip else j, 3).ravel() for j in spans], axis=0)

    def _is_held(self, label: int) -> bool:
        """Examples of a gesture change alike from start to end, or differ from the time around
        them. Pieces of a posture, or of a steady movement such as walking, do neither.
        """
        courses, changes, distances = [], [], []
        for example in self._judged(label):
            length = example.stop - example.first
            joints = self.joints_of(example, length // 4)
            pieces = self._pieces(joints, 5) + self._pieces(mirrored(joints), 5)
            course = (pieces - pieces.mean(axis=0)).ravel()
            courses.append(course / (np.linalg.norm(course) + 1e-6))
            limbs = _limb_statistics(self.joints_of(example, length // 2)).repeat(4, axis=0)
            quarters = np.array([own.mean(axis=0) for own in np.array_split(limbs, 4)])
            changes.append(np.linalg.norm(quarters.std(axis=0)[self._is_in_part]))
            distances.append(
                np.linalg.norm((quarters.mean(axis=0) - self._usual_limbs)[self._is_in_part])
            )
        likeness = np.mean([a @ b for a, b in combinations(courses, 2)] or [0])
        is_steady = np.median(changes) < max(STILL, STEADY * np.median(distances))
        return bool(likeness < LEAST_COURSE and is_steady)

    @cached_property
    def _is_in_part(self) -> np.ndarray:
        """(LIMBS,)"""
        return np.isin([joints[0] for joints in LIMBS.values()], indexes(PARTS[self.part]))

    @cached_property
    def _usual_limbs(self) -> np.ndarray:
        """Everybody's mean `_limb_statistics`, but for where another lesson's class is coded."""
        some, means = [*zip(self.movements, self.accompanied, strict=True)], []
        for movement, accompanied in some[:: len(some) // 100 + 1]:
            alone = ~accompanied[:SAMPLE] | accompanied[:SAMPLE].all()
            means.append(_limb_statistics(movement.joints[:SAMPLE])[alone].mean(axis=0))
        return np.mean(means, axis=0)

    def _contrast(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        """The limbs in a class, and without it. What accompanies it must not count as its own."""
        inside, is_alone, around = [], [], []
        for example in self._judged(label):
            accompanied, margin = self.accompanied[example.movement], example.stop - example.first
            steps = np.arange(len(accompanied))[
                max(example.first - margin, 0) : example.stop + margin
            ]
            values = _limb_statistics(self.joints_of(example, margin))
            is_inside = (example.first <= steps) & (steps < example.stop)
            inside.append(values[is_inside])
            is_alone.append(~accompanied[steps][is_inside])
            around.append(values[accompanied[steps] & ~is_inside])
        own, alone, others = map(np.concatenate, (inside, is_alone, around))
        if alone.mean() > 0.2:
            return own[alone].mean(axis=0), self._usual_limbs
        return own.mean(axis=0), others.mean(axis=0) if len(others) else self._usual_limbs

    @cached_property
    def _limb_effects(self) -> list[dict[str, float]]:
        """For each class, how unusual each seen limb is in it, against its most unusual one."""
        effects = []
        for label in range(len(self.labels)):
            spans = [self.joints_of(example) for example in self._judged(label)]
            own, usual = self._contrast(label)
            seen = np.concatenate(spans)[:, 0, :, 2] > 0
            usable = [seen[:, joints].any(axis=1).mean() > 0.7 for joints in LIMBS.values()]
            sizes = np.linalg.norm(own - usual, axis=1) * usable * self._is_in_part
            shares = (sizes / max(sizes.max(), 0.1)).tolist()
            effects.append(
                {limb: s for limb, s, i in zip(LIMBS, shares, self._is_in_part, strict=True) if i}
            )
        return effects


def _limb_statistics(joints: np.ndarray) -> np.ndarray:
    """(steps, LIMBS, 6): where each one's ends are and how fast, whichever side they are on."""
    points = joints[..., :2].reshape(-1, joints.shape[2], 2) / TORSO
    neck, hips = points[:, [NECK]], points[:, HIPS].mean(axis=1, keepdims=True)
    ends = {
        limb: points[:, own] - (hips if limb == "legs" else neck) for limb, own in LIMBS.items()
    }
    rows = []
    for places in (ends | {"trunk": hips - neck}).values():
        speeds = 4 * np.linalg.norm(np.diff(places, axis=0, prepend=places[:1]), axis=2)
        values = np.dstack([np.abs(places[..., 0]), places[..., 1], speeds])
        rows.append(np.concatenate([values.min(axis=1), values.max(axis=1)], axis=1))
    return np.stack(rows, axis=1).reshape(*joints.shape[:2], len(LIMBS), -1).mean(axis=1)
