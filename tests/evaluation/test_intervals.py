"""Intervals against textbook ones where those exist, and against simulation elsewhere."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score

from manet.evaluation.bootstrap import Estimate, difference
from manet.evaluation.metrics import evaluate
from manet.tasks import Task

ACTION = Task("action", "single_label", ["right", "wrong"])


def top1(hits):
    """The estimate from (films, clips) hits."""
    scores = np.stack([hits.ravel(), ~hits.ravel()], axis=1).astype(float)
    groups = np.indices(hits.shape)[0].ravel()
    return evaluate(ACTION, scores, np.tile([1.0, 0], (hits.size, 1)), groups).values["top1"]


def films(seed, count=12):
    rng = np.random.default_rng(seed)
    return rng.random((count, 40)) < rng.uniform(0.3, 0.9, (count, 1))


@pytest.mark.parametrize("count", [5, 15, 3000])
def test_an_accuracy_gets_students_interval_over_its_films(count):
    hits = films(0, count)
    low, high = stats.ttest_1samp(100 * hits.mean(axis=1), 0).confidence_interval()
    assert top1(hits).interval[1:] == pytest.approx((low, high), abs=0.05 * (high - low))


def test_a_difference_is_paired():
    first = films(0)
    second = first | (np.random.default_rng(1).random(first.shape) < 0.1)
    test = stats.ttest_rel(100 * second.mean(axis=1), 100 * first.mean(axis=1))
    found = difference([top1(first)], [top1(second)])
    assert found[1:] == pytest.approx(tuple(test.confidence_interval()), abs=0.2)
    assert found.low > 0 and top1(second).interval.low < top1(first).value


def test_seeds_alone_give_the_two_sample_t_interval():
    first, second = [20.0, 21.0, 19.5], [21.0, 22.5]
    sides = [[Estimate(np.full(9, value), 15) for value in side] for side in (first, second)]
    expected = stats.ttest_ind(second, first).confidence_interval()
    assert difference(*sides)[1:] == pytest.approx(tuple(expected))


def test_a_perfect_score_is_not_certain():
    exact = stats.binomtest(12, 12).proportion_ci()
    assert top1(np.ones((12, 1), bool)).interval == pytest.approx((100, 100 * exact.low, 100))
    assert top1(np.zeros((12, 1), bool)).interval == pytest.approx((0, 0, 100 - 100 * exact.low))


def test_three_clips_do_not_prove_a_difference():
    found = difference([top1(np.zeros((3, 1), bool))], [top1(np.ones((3, 1), bool))])
    assert found.low < 0 and found.value == found.high == 100


def test_two_films_give_no_interval():
    assert top1(films(0, 2)).interval[1:] == (None, None)


def test_the_interval_of_map_covers_the_truth_despite_rare_classes():
    task, rng = Task("mood", "multi_label", list("abcdefgh")), np.random.default_rng(0)

    def draw(count):
        groups = np.arange(count).repeat(40)
        labels = rng.random((len(groups), 8)) < 0.05
        offsets = rng.normal(0, 0.3, (count, 8))[groups]
        return 0.5 * labels + offsets + rng.normal(size=labels.shape), labels, groups

    scores, labels, _ = draw(2000)
    true = 100 * average_precision_score(labels.ravel(), scores.ravel())
    found = [evaluate(task, *draw(15)).values["mAP"].interval for _ in range(150)]
    assert 0.88 <= np.mean([low <= true <= high for _, low, high in found]) <= 0.99
