"""Teaching a detector from a few examples, and from recordings that nobody has coded.

Uncoded time holds most of what a class is not, but also more of the class. So it is labelled by
guesses: first from its distance to the examples, then round by round from the networks. There are
three teams of two networks. Each network learns from one half of the uncoded time and guesses at
the other, so that none confirms its own mistakes. Each team never sees a third of the examples,
which then show how well it does.
"""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch

from manet.errors import ManetError, first_few
from manet.models.heads.knn import cluster_centres
from manet.spotting.bouts import Bout, candidates, smoothed
from manet.spotting.check import matches, verdicts, with_peaks
from manet.spotting.detector import MEMBERS, Detector
from manet.spotting.guesses import Guess, Guesser
from manet.spotting.lesson import EVERY_FOLD, FOLDS, NO_LABEL, Example, Lesson
from manet.spotting.material import Material
from manet.spotting.nearest import FAR, Nearest
from manet.spotting.networks import PHASES

ROUNDS, BATCHES = 5, 60
LONGEST_REACH = 3.0  # seconds
# Quantiles of left-out examples' distances: within one is a class, and beyond the other is none.
LIKE, UNLIKE = 0.1, 0.85
BEYOND = 3  # times as far as an example lies, nothing is of a class
# Logits taken off background: at most, further for trimmed clips, and further for guesses.
MOST_LEAN, CLIP_LEAN, GUESS_LEAN = 4.0, 3.0, 1.0


def learn(lesson: Lesson, seed: int) -> tuple[Detector, dict[Example, int]]:
    """The detector, and what each example is taken for by a team that never saw it."""
    torch.manual_seed(seed)
    usual = np.quantile([own.usual for own in lesson.rules], 0.75)
    reach = round(min(0.8 * usual, LONGEST_REACH) / lesson.step, 2)
    rules, names = [asdict(own) for own in lesson.rules], [e.name for e in lesson.examples]
    detector = Detector(lesson.part, lesson.step, reach, rules, names).eval()
    material = Material(lesson, detector.embedding, np.random.default_rng(seed))
    return detector, _Learning(lesson, detector, material).run()


class _Learning:
    def __init__(self, lesson: Lesson, detector: Detector, material: Material) -> None:
        self.lesson, self.detector, self.material = lesson, detector, material
        self.folds = lesson.folds[material.sources]  # of each copy
        positives = set(lesson.positives)
        pairs = zip(lesson.examples, lesson.folds.tolist(), strict=True)
        self.left_out = {e: fold for e, fold in pairs if e in positives and fold != EVERY_FOLD}
        if not self.left_out:
            raise ManetError(
                f"To tell what is none of {first_few(lesson.labels)}, one of them needs at least "
                "two examples."
            )
        self.distances, self.varied_distance = self._fit_distances()
        detector.limit = round(min(BEYOND * self.varied_distance, FAR), 3)

    def run(self) -> dict[Example, int]:
        guessers = self._guessers()
        guesses = [guesser.first for guesser in guessers]
        eager = -GUESS_LEAN * self.material.background(1)
        for _ in range(ROUNDS):
            self._train(guesses, is_last=False)
            logits = self._logits()
            self._calibrate(logits)
            guesses = [
                guesser.from_phases(self._phases(logits[team] + eager, self.distances[team]))
                for team, guesser in enumerate(guessers)
            ]
        found = self._check(logits)
        jointly = self._phases(logits.mean(axis=0) + eager, self.distances.mean(axis=0))
        self._train([guessers[0].from_phases(jointly)] * FOLDS, is_last=True)
        return found

    @torch.no_grad()
    def _fit_distances(self) -> tuple[np.ndarray, float]:
        """Fit the detector's `nearest`, and one for each team.

        Returns:
            (teams, steps, 2 × classes) distances, and how far a left-out example's varied copy may
            lie. Those stand in for other people, of whom the examples may show none.
        """
        material, count = self.material, len(self.lesson.labels)
        shown = np.flatnonzero([copy.label != NO_LABEL for copy in material.copies])
        spans = [material.copies[i] for i in shown]
        windows = material.phase_windows(spans)
        labels = torch.tensor([span.label + count * span.is_rejected for span in spans])
        sources = torch.tensor(material.sources[shown])
        some = material.windows.at(material.rng.choice(material.rows, 1500)).flatten(1)
        others = cluster_centres(some, 16)
        self.detector.nearest.fit(windows, labels, sources, others)
        teams, varied = [], []
        for team in range(FOLDS):
            kept = torch.from_numpy(self.folds[shown] != team)
            teams.append(Nearest(count).fit(windows[kept], labels[kept], sources[kept], others))
            left_out = ~kept & (labels < count)
            to_each = teams[team](windows[left_out, PHASES // 2])
            varied += to_each[np.arange(len(to_each)), labels[left_out].numpy()].tolist()
        distances = np.empty((FOLDS, len(material.rows), 2 * count), np.float32)
        for steps, inputs in material.in_chunks(np.arange(len(material.rows))):
            distances[:, steps] = [nearest(inputs) for nearest in teams]
        return distances, float(np.quantile(varied, UNLIKE))

    def _guessers(self) -> list[Guesser]:
        to_own_class = [
            self.distances[fold, self.lesson.steps_of(example), example.label].min()
            for example, fold in self.left_out.items()
        ]
        like, unlike = np.quantile(to_own_class, [LIKE, UNLIKE])
        unlike = max(unlike, 0.6 * self.varied_distance)
        return [Guesser(self.lesson, distances, like, unlike) for distances in self.distances]

    def _train(self, guesses: Sequence[Guess], is_last: bool) -> None:
        """In the last round, every network learns from everything."""
        material, drawn = self.material, []
        count = round(BATCHES * np.clip(np.sqrt(len(self.lesson.examples) / 60), 1, 5))
        for half, team in (divmod(member, FOLDS) for member in range(MEMBERS)):
            is_own, guess = (material.halves != half) | is_last, guesses[team]
            copies = [material.copies[i] for i in np.flatnonzero((self.folds != team) | is_last)]
            guessed = material.spans_of(bout for bout in guess.bouts if is_own[bout.first])
            drawn.append(material.batches(count, copies, guessed, guess.background * is_own))
        rows, targets = (np.stack(part, axis=1) for part in zip(*drawn, strict=True))
        self.detector.networks.fit(material.windows, rows, targets)

    @torch.no_grad()
    def _logits(self) -> np.ndarray:
        """(teams, steps, outputs), each step's from the network that has not learned from it."""
        networks, halves = self.detector.networks, self.material.halves
        logits = np.empty((FOLDS, len(halves), networks.outputs), np.float32)
        for half in (0, 1):
            for steps, inputs in self.material.in_chunks(np.flatnonzero(halves == half)):
                logits[:, steps] = networks(inputs, slice(half * FOLDS, (half + 1) * FOLDS))
        return logits

    def _calibrate(self, logits: np.ndarray) -> None:
        """Lean away from background until four in five left-out examples are not taken for it."""
        leads = []
        for example, fold in self.left_out.items():
            own = logits[fold, self.lesson.steps_of(example)]
            leads.append(np.quantile(np.logaddexp.reduce(own[:, 1:], axis=1) - own[:, 0], 0.7))
        lean = np.clip(-np.quantile(leads, 0.2), 0, MOST_LEAN)
        self.detector.lean = round(float(lean + CLIP_LEAN * self.lesson.is_of_clips), 2)

    def _phases(self, logits: np.ndarray, distances: np.ndarray) -> list[np.ndarray]:
        """Each movement's `smoothed` probabilities."""
        pieces = (np.split(values, self.lesson.offsets[1:-1]) for values in (logits, distances))
        return [
            smoothed(self.detector.probabilities(*own), self.lesson.rules, self.lesson.step)
            for own in zip(*pieces, self.lesson.movements, strict=True)
        ]

    def _check(self, logits: np.ndarray) -> dict[Example, int]:
        """Set each class's peak by its left-out examples, and judge them as `predict` would."""
        rules = self.lesson.rules
        found: dict[Example, list[Bout]] = {}
        for team in range(FOLDS):
            phases = self._phases(logits[team], self.distances[team])
            examples = [example for example, fold in self.left_out.items() if fold == team]
            coded = {example.movement for example in examples}
            bouts = {i: candidates(phases[i], rules, self.lesson.step) for i in coded}
            found |= {e: matches(e, bouts[e.movement], rules) for e in examples}
        self.detector.rules = with_peaks(rules, found, self.lesson.is_of_clips)
        return dict(sorted(verdicts(self.detector.rules, found).items()))
