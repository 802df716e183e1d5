"""How often the 95% intervals hold the truth, on SYNTHETIC scores shaped like BoLD's val split.

Films differ in size, in how common each class is, in how well the model does and in how high it
scores. The truth is the metric on 5,000 films.
"""

from argparse import ArgumentParser

import numpy as np
from scipy.special import ndtri

from manet.evaluation import bootstrap as intervals
from manet.evaluation.bootstrap import ConfidenceInterval, Estimate, difference
from manet.evaluation.metrics import evaluate
from manet.evaluation.ranking import ap_and_auc
from manet.tasks import Task

PREVALENCE = np.linspace(0.11, 0.55, 26) ** 2  # 1% to 30%
TASK = Task("emotion", "multi_label", [str(i) for i in range(len(PREVALENCE))])
SKILL, GAIN, SEED_SPREAD = 0.5, 0.03, 0.02


class World:
    def __init__(self, films: int, rng: np.random.Generator) -> None:
        self.rng, self.films = rng, films
        self.groups = np.repeat(np.arange(films), 5 + rng.gamma(6, 12, films).astype(int))
        self.labels = ndtri(PREVALENCE) + self._noise(0.25) > 0
        self.ease = self._by_film(0.2) + rng.normal(0, 0.05, (films, 1))[self.groups]
        self.shared = self._noise(0.4)

    def scores(self, skill: float) -> np.ndarray:
        """One model's. Two models share four fifths of their noise."""
        noise = 0.9 * self.shared + 0.45 * self._noise(0.4)
        return self.labels * (skill + self.ease) + noise

    def _by_film(self, spread: float) -> np.ndarray:
        return self.rng.normal(0, spread, (self.films, len(PREVALENCE)))[self.groups]

    def _noise(self, by_film: float) -> np.ndarray:
        return self._by_film(by_film) + self.rng.normal(size=(len(self.groups), len(PREVALENCE)))


def truth(skill: float) -> np.ndarray:
    """(classes, 2) AP and AUC."""
    world = World(5000, np.random.default_rng(2**31))
    columns = zip(world.scores(skill).T, world.labels.T, strict=True)
    ones = np.ones((world.films, 1))
    return 100 * np.array([ap_and_auc(*pair, world.groups, ones)[:, 0] for pair in columns])


def trial(films: int, seed: int, base: np.ndarray, gain: float) -> dict[str, float]:
    world = World(films, rng := np.random.default_rng((films, seed)))

    def mean_ap(skill: float) -> Estimate:
        return evaluate(TASK, world.scores(skill), world.labels, world.groups).values["mAP"]

    def holds(interval: ConfidenceInterval, true: float) -> bool:
        return (interval.low or 0) <= true <= (interval.high or 0)

    result = evaluate(TASK, world.scores(SKILL), world.labels, world.groups)
    held: dict[str, float] = {}
    for key, true in zip(("AP", "AR"), base.T, strict=True):
        held[f"m{key}"] = holds(result.values[f"m{key}"].interval, true.mean())
        own = [
            (c.values[key].interval, t)
            for c, t in zip(result.classes, true, strict=True)
            if c.values
        ]
        held[f"a class's {key}"] = float(np.mean([holds(*p) for p in own if p[0].low is not None]))
    low, high = np.quantile(result.values["mAP"].draws[1:], [0.025, 0.975])
    held["mAP, by plain percentiles"] = low <= base[:, 0].mean() <= high
    paired = difference([result.values["mAP"]], [mean_ap(SKILL + GAIN)])
    held["difference in mAP"] = holds(paired, gain)
    sides = [[mean_ap(s) for s in rng.normal(m, SEED_SPREAD, 3)] for m in (SKILL, SKILL + GAIN)]
    held["difference in mAP, 3 seeds a side"] = holds(difference(*sides), gain)
    return held


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--films", type=int, nargs="+", default=[5, 15])
    parser.add_argument("--trials", type=int, default=400)
    args = parser.parse_args()
    intervals.DRAWS = 200  # Five times quicker; the noise in the ends costs little coverage.
    base = truth(SKILL)
    gain = (truth(SKILL + GAIN) - base)[:, 0].mean()
    print(f"True mAP {base[:, 0].mean():.2f}, mAR {base[:, 1].mean():.2f}, difference {gain:.2f}")
    for films in args.films:
        trials = [trial(films, seed, base, gain) for seed in range(args.trials)]
        for name in trials[0]:
            print(f"{films:3} films  {name:<36}{100 * np.mean([t[name] for t in trials]):5.1f}%")


if __name__ == "__main__":
    main()
