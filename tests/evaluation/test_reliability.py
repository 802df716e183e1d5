"""Agreement between codings, against scikit-learn, SciPy and Shrout and Fleiss's example."""

import numpy as np
import pandas as pd
import pytest
from helpers import write_coding
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import cohen_kappa_score, confusion_matrix

import manet
from manet.evaluation.reliability import icc, matched_events

ANNA = [("nod", 1, 3), ("wave", 5, 9), ("nod", 6, 7), ("nod", 12, 14), ("shrug", 18, 20)]
BEN = [("Nod", 1.5, 3), ("wave", 5, 8), ("Nod", 14.3, 15), ("Nod", 16, 17)]
SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 8)), max_size=8)


def states(script, only=None):
    moments = np.arange(0.05, 20, 0.1)
    shown = [{x.lower() for x, a, b in script if a < t < b} for t in moments]
    return [only in own if only else " + ".join(sorted(own)) or "background" for own in shown]


def test_two_coders_agree_as_scikit_learn_says(tmp_path, capsys):
    anna, ben = (
        write_coding(tmp_path / f"{n}.csv", "talk", s) for n, s in (("a", ANNA), ("b", BEN))
    )
    found = manet.score(ben, labels=anna, out=tmp_path / "out")
    assert found["agreement/kappa"] == pytest.approx(cohen_kappa_score(states(ANNA), states(BEN)))
    for label in ("nod", "wave"):
        expected = cohen_kappa_score(states(ANNA, label), states(BEN, label))
        assert found[f"agreement/{label}/kappa"] == pytest.approx(expected)
    assert found["agreement/event_precision"] == 3 / 4 and found["agreement/event_recall"] == 3 / 5
    assert manet.score(ben, labels=anna, tolerance=0.2)["agreement/event_recall"] == 2 / 5
    table = pd.read_csv(tmp_path / "out/confusion.csv", index_col=0)
    expected = confusion_matrix(states(ANNA), states(BEN), labels=[*table.columns]) / 10
    np.testing.assert_allclose(table, expected)
    assert f"Only {anna} has: shrug." in capsys.readouterr().out


def test_two_coders_of_one_table_over_several_recordings(tmp_path):
    counts = {"anna": [1, 2, 4, 3], "ben": [1, 3, 4, 5]}
    rows = [
        (f"r{i}", coder, "nod", 3 * n, 3 * n + 1)
        for coder, own in counts.items()
        for i, count in enumerate(own)
        for n in range(count)
    ]
    table = pd.DataFrame(rows, columns=["recording", "coder", "label", "start", "end"])
    table.to_csv(tmp_path / "both.csv", index=False)
    found = manet.score(tmp_path / "both.csv", coder="ben", against="anna")
    expected = icc(np.array([*counts.values()]).T)
    assert found["agreement/nod/count_ICC"] == pytest.approx(expected)
    assert found["agreement/nod/duration_ICC"] == pytest.approx(expected)


def test_icc_is_that_of_shrout_and_fleisss_table():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert icc(np.array(ratings)) == pytest.approx(0.29, abs=0.005)


@given(SPANS, SPANS)
def test_as_many_events_match_as_can(first, second):
    a, b = (np.reshape(side, (-1, 2)).cumsum(axis=1) for side in (first, second))
    near = np.maximum(a[:, None, 0], b[:, 0]) - np.minimum(a[:, None, 1], b[:, 1]) < 0.5
    assert matched_events(a, b, 0.5) == near[linear_sum_assignment(near, maximize=True)].sum()
