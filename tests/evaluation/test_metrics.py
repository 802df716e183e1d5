"""Metrics against values worked by hand, and against scikit-learn."""

from math import nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, r2_score, roc_auc_score

from manet import ManetError
from manet.evaluation.bootstrap import group_weights
from manet.evaluation.metrics import evaluate, with_ers
from manet.evaluation.ranking import ap_and_auc
from manet.evaluation.summary import estimates, gaps, per_class_rows
from manet.io.files import write_csv
from manet.tasks import Task

TASK = Task("emotion", "multi_label", ["a", "b", "rare"])
VAD = Task("vad", "regression", ["valence", "arousal"], range=(1, 10))
SCORES = np.array([[0.9, 0.1, 0.5], [0.8, 0.9, 0.5], [0.7, 0.3, 0.5], [0.1, 0.2, 0.5], [1, 1, 1]])
LABELS = np.array([[1, 0, 0], [0, nan, 0], [1, 1, 0], [0, 0, 0], [nan, nan, nan]])
GROUPS = list("vwxyz")


def values(found):
    return {key: estimate.value for key, estimate in found.items()}


def test_map_and_mar_use_only_what_is_labelled():
    result = evaluate(TASK, SCORES, LABELS, GROUPS)
    assert result.rows == 4
    assert values(result.values) == pytest.approx(
        {"mAP": 50 * ((1 + 2 / 3) / 2 + 1), "mAR": 50 * (3 / 4 + 1)}
    )
    assert result.chance == pytest.approx({"mAP": 50 * (2 / 4 + 1 / 3), "mAR": 50})


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans(), st.integers(0, 4)), max_size=30))
def test_weighted_ap_and_auc_are_scikit_learns_with_ties_too(rows):
    scores, truth, groups = map(np.array, zip(*rows, (0, True, 0), (1, False, 1), strict=True))
    weights = np.random.default_rng(0).exponential(size=(5, 2))
    expected = [
        [metric(truth, scores, sample_weight=column[groups]) for column in weights.T]
        for metric in (average_precision_score, roc_auc_score)
    ]
    np.testing.assert_allclose(ap_and_auc(scores, truth, groups, weights), expected, atol=1e-12)


def test_a_class_without_positives_is_named():
    results = [evaluate(TASK, SCORES, LABELS, GROUPS)]
    assert "rare (no positives)" in gaps(results)[0]
    assert [row[:7] for row in per_class_rows(results)[1:]] == [
        ["emotion", "a", 4, 2, 83.333, 75.0, ""],
        ["emotion", "b", 3, 1, 100.0, 100.0, ""],
        ["emotion", "rare", 4, 0, None, None, "no positives"],
    ]


def test_top1_counts_samples_not_classes():
    labels = np.array([[1, 0, 0], [1, 0, 0], [1, 0, 0], [0, 1, 0], [nan, nan, nan]])
    result = evaluate(Task("action", "single_label", TASK.labels), SCORES, labels, GROUPS)
    assert values(result.values) == {"top1": 50}
    assert [values(item.values) for item in result.classes] == [
        {"top1": pytest.approx(200 / 3)},
        {"top1": 0},
        {},
    ]


def test_mr2_and_ers_follow_the_challenges_formulas():
    truth = np.array([[2, 5], [9, 4], [4, 8], [6, 1], [nan, nan]])
    given = np.array([[3, 5], [7, 5], [5, 6], [6, 4], [1, 1]])
    results = with_ers(
        [evaluate(TASK, SCORES, LABELS, GROUPS), evaluate(VAD, given, truth, GROUPS)]
    )
    found, r2 = values(estimates(results)), r2_score(truth[:4], given[:4])
    assert found["vad/mR2"] == pytest.approx(100 * r2)
    assert found["emotion/ERS"] == pytest.approx(100 * (r2 + (11 / 12 + 7 / 8) / 2) / 2)
    weights = group_weights(GROUPS[:4])[1][:, 7]
    drawn = r2_score(truth[:4], given[:4], sample_weight=weights)
    assert results[1].values["mR2"].draws[7] == pytest.approx(100 * drawn)


def test_scores_that_are_not_finite_are_an_error():
    with pytest.raises(ManetError, match="not finite"):
        evaluate(TASK, SCORES * nan, LABELS, GROUPS)


def test_a_label_that_looks_like_a_formula_stays_text(tmp_path):
    write_csv(tmp_path / "a.csv", [["=1+1", "@x", -1.5, "a,b"]])
    assert (tmp_path / "a.csv").read_text() == "'=1+1,'@x,-1.5,\"a,b\"\n"
