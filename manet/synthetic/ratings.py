"""Which elements a figure shows, and the emotions that follow from them."""

from dataclasses import dataclass

import numpy as np

from manet.datasets.readers.bold import CATEGORIES
from manet.datasets.readers.bome import ELEMENTS

# +1 for the elements that go with happiness, -1 for those that go with sadness.
VALENCE = np.where(np.arange(len(ELEMENTS)) <= ELEMENTS.index("head_drop"), -1, 1)
MOODS = {"sad": -1, "neutral": 0, "happy": 1}


@dataclass(frozen=True)
class Ratings:
    mood: str
    levels: dict[str, int]  # 0 to 4 for each element
    emotions: np.ndarray  # (26,) soft scores

    @property
    def vad(self) -> list[float]:
        """Valence, arousal and dominance from 1 to 10, which follow the levels."""
        levels = np.array(list(self.levels.values()))
        arousal, dominance = levels.sum() - 8, self.levels["spread"] - self.levels["sink"]
        return (5.5 + 4.5 * np.tanh(np.array([VALENCE @ levels, arousal, dominance]) / 8)).tolist()


def emotion_weights(rng: np.random.Generator) -> np.ndarray:
    """(26, 11): each emotion rises with two elements; happiness and sadness with their own."""
    weights = np.zeros((len(CATEGORIES), len(ELEMENTS)))
    for row in weights:
        row[rng.choice(len(ELEMENTS), 2, replace=False)] = 1.5
    weights[CATEGORIES.index("Happiness")] = np.where(VALENCE > 0, 1.1, -1.5)
    weights[CATEGORIES.index("Sadness")] = np.where(VALENCE < 0, 1.6, -1.0)
    return weights


def draw_ratings(weights: np.ndarray, rng: np.random.Generator) -> Ratings:
    mood = str(rng.choice(list(MOODS)))
    chances = 0.33 + 0.2 * MOODS[mood] * VALENCE
    chances[ELEMENTS.index("jump")] = 0.01
    shown = rng.random(len(ELEMENTS)) < chances
    levels = shown * rng.integers(1, 5, len(ELEMENTS))
    # The noise stands for annotators who disagree.
    evidence = weights @ shown - 2.2 + rng.normal(0, 0.6, len(CATEGORIES))
    return Ratings(
        mood, dict(zip(ELEMENTS, levels.tolist(), strict=True)), 1 / (1 + np.exp(-evidence))
    )
