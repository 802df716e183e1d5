"""Metrics against values worked by hand."""

from math import nan

import numpy as np
import pytest

from manet import ManetError
from manet.evaluation.metrics import evaluate
from manet.evaluation.report import gaps, per_class_rows
from manet.files import write_csv
from manet.tasks import Task

TASK = Task("mood", "multi_label", ["a", "b", "rare"])
SCORES = np.array([[0.9, 0.1, 0.5], [0.8, 0.9, 0.5], [0.7, 0.3, 0.5], [0.1, 0.2, 0.5], [1, 1, 1]])
LABELS = np.array([[1, 0, 0], [0, nan, 0], [1, 1, 0], [0, 0, 0], [nan, nan, nan]])


def test_map_and_mar_use_only_what_is_labelled():
    result = evaluate(TASK, SCORES, LABELS)
    assert result.rows == 4
    assert result.values == pytest.approx(
        {"mAP": 50 * ((1 + 2 / 3) / 2 + 1), "mAR": 50 * (3 / 4 + 1)}
    )
    assert result.chance == pytest.approx({"mAP": 50 * (2 / 4 + 1 / 3), "mAR": 50})


def test_a_class_without_positives_is_named():
    results = [evaluate(TASK, SCORES, LABELS)]
    assert "rare (no positives)" in gaps(results)[0]
    assert per_class_rows(results)[1:] == [
        ["mood", "a", 4, 2, 83.333, 75.0, ""],
        ["mood", "b", 3, 1, 100.0, 100.0, ""],
        ["mood", "rare", 4, 0, None, None, "no positives"],
    ]


def test_top1_counts_samples_not_classes():
    labels = np.array([[1, 0, 0], [1, 0, 0], [1, 0, 0], [0, 1, 0], [nan, nan, nan]])
    result = evaluate(Task("action", "single_label", TASK.labels), SCORES, labels)
    assert result.values == {"top1": 50}
    assert [item.values.get("top1") for item in result.classes] == [pytest.approx(200 / 3), 0, None]


def test_scores_that_are_not_finite_are_an_error():
    with pytest.raises(ManetError, match="not finite"):
        evaluate(TASK, SCORES * nan, LABELS)


def test_a_label_that_looks_like_a_formula_stays_text(tmp_path):
    write_csv(tmp_path / "a.csv", [["=1+1", "@x", -1.5, "a,b"]])
    assert (tmp_path / "a.csv").read_text() == "'=1+1,'@x,-1.5,\"a,b\"\n"
