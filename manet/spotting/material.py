"""A lesson's recordings and varied copies of its examples, as rows to train on."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from manet.datasets.transforms.augment import JointAugment
from manet.pose.normalise import TORSO
from manet.pose.repair import HANGING
from manet.pose.skeleton import JOINTS, PARENTS, indexes, mirrored, sides
from manet.spotting.bouts import Bout, phases_of
from manet.spotting.features import Embedding, Windows, margin_of
from manet.spotting.lesson import NO_LABEL, Example, Lesson
from manet.spotting.networks import PHASES, TEMPO

VARY = JointAugment(rotate=0.15, scale=0.1, stretch=0.4, shear=0.1, limbs=0.1, offset=0.03)
MOST_COPIES, COPIED_STEPS = 16, 150_000  # of each example, and of all together
BATCH = 96
BLOCKS = 8  # The recordings are dealt to two halves in so many runs, as neighbours are alike.
LIMB_JOINTS = {"arms": indexes(sides("elbow", "wrist")), "legs": indexes(sides("knee", "ankle"))}


class Span(NamedTuple):
    """Rows with one label."""

    first: int
    stop: int
    label: int
    is_rejected: bool = False

    @property
    def is_positive(self) -> bool:
        return self.label != NO_LABEL and not self.is_rejected


class Material:
    """Each recording comes as it is, then varied. After those come the copies of the examples."""

    def __init__(self, lesson: Lesson, embedding: Embedding, rng: np.random.Generator) -> None:
        self.lesson, self.rng, margin = lesson, rng, margin_of(embedding.reach)
        self.is_mirrored = None not in lesson.twins
        steps = sum(e.stop - e.first + 2 * margin for e in lesson.examples)
        count = int(np.clip(COPIED_STEPS // steps, 2, MOST_COPIES))
        self.sources = np.arange(len(lesson.examples)).repeat(count)  # of each copy
        copies = [self._copy(e, i, margin) for e in lesson.examples for i in range(count)]
        plain = [movement.joints for movement in lesson.movements]
        picked = ([side[i] for i in rng.permutation(len(side))[:40]] for side in (plain, copies))
        recorded, copied = picked
        embedding.fit([[_piece(j, 2000, rng) for j in recorded], [j for j, _ in copied]], rng)
        varied = (_varied(mirrored(j) if self.is_mirrored else j, rng) for j in plain)
        lengths = 2 * [len(joints) for joints in plain] + [len(joints) for joints, _ in copies]
        self.windows = Windows(embedding, chain(plain, varied, (j for j, _ in copies)), lengths)
        plain_starts, varied_starts, starts = np.split(
            self.windows.starts, [len(plain), 2 * len(plain)]
        )
        self.copies = [
            Span(start + span.first, start + span.stop, *span[2:])
            for start, (_, span) in zip(starts.tolist(), copies, strict=True)
        ]
        # The row of each step of all movements.
        offsets = lesson.offsets
        self.rows, self.varied_rows = (
            np.arange(offsets[-1]) + (side - offsets[:-1]).repeat(np.diff(offsets))
            for side in (plain_starts, varied_starts)
        )
        self.halves = _halves(offsets)

    def in_chunks(self, steps: np.ndarray) -> Iterator[tuple[np.ndarray, Tensor]]:
        """These steps, some at a time, with their (N, inputs) windows."""
        for chunk in np.array_split(steps, len(steps) // 2048 + 1):
            yield chunk, self.windows.at(self.rows[chunk]).flatten(1)

    def phase_windows(self, spans: Sequence[Span]) -> Tensor:
        """(spans, PHASES, inputs): a window from each third of each."""
        first, stop = np.array([span[:2] for span in spans]).T[..., None]
        shares = (np.arange(PHASES) + self.rng.random((len(spans), PHASES))) / PHASES
        rows = (first + shares * (stop - first)).astype(int).ravel()
        pace = (TEMPO * (2 * torch.rand(len(rows), 1) - 1)).exp().expand(-1, 2)
        return self.windows.at(rows, pace).view(len(spans), PHASES, -1)

    def spans_of(self, bouts: Iterable[Bout]) -> list[Span]:
        """Bouts among the steps, as rows of the plain recordings and of the varied ones."""
        spans = []
        for first, stop, label, _ in bouts:
            twin = self.lesson.twins[label] if self.is_mirrored else label
            for rows, own in ((self.rows, label), (self.varied_rows, twin)):
                spans.append(Span(int(rows[first]), int(rows[stop - 1]) + 1, own or 0))
        return spans

    def batches(
        self, count: int, copies: Sequence[Span], guessed: Sequence[Span], background: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(count, BATCH) rows and their targets. `background` weighs each step.

        Half of a batch shows classes, by examples and guesses alike. The other half is what was
        said not to, and guessed background.
        """
        shown = [copy for copy in copies if copy.is_positive]
        denied = [copy for copy in copies if not copy.is_positive]
        said = min(len(denied) / len(shown), 1) if background.any() else 2 * bool(denied)
        shares = np.cumsum([2 - bool(guessed), bool(guessed), said, (2 - said) * background.any()])
        *sizes, uncoded = count * np.diff((BATCH * shares / shares[-1]).round(), prepend=0).astype(
            int
        )
        sides = zip((shown, guessed, denied), sizes, strict=True)
        parts = [self._drawn_from(spans, size) for spans, size in sides if size]
        if uncoded:
            steps = self.rng.choice(len(background), uncoded, p=background / background.sum())
            is_varied = self.rng.random(uncoded) < 0.5
            rows = np.where(is_varied, self.varied_rows[steps], self.rows[steps])
            parts.append((rows, self.background(uncoded)))
        rows, targets = (
            np.concatenate([part.reshape(count, -1, *part.shape[1:]) for part in side], axis=1)
            for side in zip(*parts, strict=True)
        )
        return rows, targets

    def _drawn_from(self, spans: Sequence[Span], count: int) -> tuple[np.ndarray, np.ndarray]:
        """Random rows and their targets. Each class is as likely, unless it has very few spans."""
        first, stop, labels, is_rejected = np.array(spans).T
        weights = 1 / np.bincount(labels + 1).clip(6)[labels + 1]
        picked = self.rng.choice(len(spans), count, p=weights / weights.sum())
        lengths, labels = (stop - first)[picked], labels[picked]
        places = self.rng.integers(lengths)
        shares = np.zeros((count, PHASES), np.float32)
        for length in np.unique(lengths):
            shares[lengths == length] = phases_of(length, self.lesson.step)[
                places[lengths == length]
            ]
        shares[np.array([own.is_held for own in self.lesson.rules])[labels]] = 1 / PHASES
        shares[is_rejected[picked] > 0] = -1
        targets = self.background(count) * (labels == NO_LABEL)[:, None]
        rows = np.flatnonzero(labels != NO_LABEL)[:, None]
        targets[rows, 1 + PHASES * labels[rows] + np.arange(PHASES)] = shares[rows[:, 0]]
        return first[picked] + places, targets

    def background(self, count: int) -> np.ndarray:
        return np.eye(1 + PHASES * len(self.lesson.labels), dtype=np.float32)[[0] * count]

    def _copy(self, example: Example, number: int, margin: int) -> tuple[np.ndarray, Span]:
        """Every other one is mirrored, and some have others' limbs where those are free."""
        joints, label = self.lesson.joints_of(example, margin), example.label
        is_accompanied = self.lesson.accompanied[example.movement][
            example.first : example.stop
        ].any()
        if label != NO_LABEL and number % 8 in ((1, 2, 3, 4, 6) if is_accompanied else (3, 6)):
            for limb in self.lesson.free_limbs(label):
                joints = self._with_other(limb, joints)
        twin = label if label == NO_LABEL else self.lesson.twins[label]
        if number % 2 and twin is not None:
            joints, label = mirrored(joints), twin
        first = min(example.first, margin)
        span = Span(first, first + example.stop - example.first, label, example.is_rejected)
        return _varied(joints, self.rng), span

    def _with_other(self, limb: str, joints: np.ndarray) -> np.ndarray:
        """The limb of anybody at any time, or as it is guessed where it is out of view."""
        movement = self.lesson.movements[int(self.rng.integers(len(self.lesson.movements)))]
        steps = (self.rng.integers(len(movement)) + np.arange(len(joints))).clip(
            0, len(movement) - 1
        )
        other, joints, hangs = movement.joints[steps], joints.copy(), self.rng.random() < 0.5
        for joint in LIMB_JOINTS[limb]:
            hanging = np.array([0, TORSO * HANGING[JOINTS[joint].split("_")[1]]])
            bone = hanging if hangs else other[:, :, joint, :2] - other[:, :, PARENTS[joint], :2]
            joints[:, :, joint, :2] = joints[:, :, PARENTS[joint], :2] + bone
        return joints


def _varied(joints: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    frames = joints.reshape(-1, *joints.shape[2:])
    return VARY.pose(frames, rng).reshape(joints.shape).astype(np.float32)


def _piece(joints: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    first = rng.integers(max(len(joints) - most, 0) + 1)
    return joints[first : first + most]


def _halves(offsets: np.ndarray) -> np.ndarray:
    """(steps,) 0 or 1. Only a recording that is longer than a run is cut."""
    lengths, run = np.diff(offsets), offsets[-1] / BLOCKS
    centres = (offsets[:-1] + lengths / 2).repeat(lengths)
    places = np.where((lengths > run).repeat(lengths), np.arange(offsets[-1]), centres)
    return (places // run).astype(int) % 2
