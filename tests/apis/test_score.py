"""`score`, `compare` and `curves`, on files written here by hand."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score

import manet
from manet import ManetError
from manet.cli import main
from manet.datasets.readers.bold import CATEGORIES
from manet.datasets.readers.bome import ELEMENTS

RNG = np.random.default_rng(0)
TRUTH = RNG.random((60, 26)) < 0.3
LOGITS = [skill * TRUTH + RNG.normal(size=TRUTH.shape) for skill in (0.5, 0.6, 2.0)]
CLIPS = [f"003/film{i % 6}.mp4/{i:04d}.mp4" for i in range(60)]


def mean_ap(scores):
    return pytest.approx(100 * average_precision_score(TRUTH, scores))


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def keyed(path, logits, order=range(60), columns=range(26)):
    header = ["video,person,start_frame,end_frame", *(f"emotion/{CATEGORIES[j]}" for j in columns)]
    rows = [[CLIPS[i], 0, 3, 50, *expit(logits[i, list(columns)])] for i in order]
    return write(path, [header, *rows])


@pytest.fixture
def val(tmp_path):
    rows = [
        [c, 0, 3, 50, *(0.9 * t), 5, 5, 5, 0, 0, 0, 1] for c, t in zip(CLIPS, TRUTH, strict=True)
    ]
    return write(tmp_path / "val.csv", rows)


def test_the_real_logits_give_scikit_learns_figures_without_torch(real_data):
    lists = real_data / "bold_lists"
    code = "import sys, manet.cli as c; c.main(sys.argv[1:]); assert 'torch' not in sys.modules"
    arguments = ["score", lists / "val_logits.csv", "--labels", lists / "val.csv"]
    printed = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)
    _, precision, area = (line.split() for line in printed.splitlines())
    assert (precision[1], area[1], area[-2:]) == ("15.48", "61.59", ["1,153", "15"])
    assert float(precision[2]) < 15.48 < float(precision[4])


def test_rows_and_columns_are_joined_by_name(val, tmp_path):
    path = keyed(tmp_path / "s.csv", LOGITS[0], RNG.permutation(60), RNG.permutation(26))
    assert manet.score(path, labels=val)["emotion/mAP"] == mean_ap(LOGITS[0])


@pytest.mark.parametrize("separator", [",", " ", "\t", ";", "npy"])
def test_a_bare_matrix_is_taken_in_the_tables_order(separator, val, tmp_path):
    if separator == "npy":
        np.save(path := tmp_path / "s.npy", LOGITS[0])
    else:
        np.savetxt(path := tmp_path / "s.txt", LOGITS[0], delimiter=separator)
    if separator == ";":
        path.write_text("My scores\n\n" + path.read_text().replace(".", ","))
    assert manet.score(path, labels=val)["emotion/mAP"] == mean_ap(LOGITS[0])


@pytest.mark.parametrize("scores", [100 * expit(LOGITS[0]), 50 * LOGITS[0]], ids=["%", "huge"])
def test_scores_on_any_scale_keep_their_ranks(scores, val, tmp_path):
    path = write(tmp_path / "s.csv", [[*row, ""] for row in scores])
    assert manet.score(path, labels=val)["emotion/mAP"] == mean_ap(LOGITS[0])


def test_an_ensemble_averages_probabilities_and_can_be_scored_again(val, tmp_path):
    files = write(tmp_path / "a.csv", LOGITS[0]), keyed(tmp_path / "b.csv", LOGITS[1])
    metrics = manet.score(*files, labels=val, out=tmp_path / "both")
    assert metrics["emotion/mAP"] == mean_ap(expit(LOGITS[0]) + expit(LOGITS[1]))
    assert manet.score(tmp_path / "both") == pytest.approx(metrics)
    with pytest.raises(ManetError, match="holds results already"):
        manet.score(*files, labels=val, out=tmp_path / "both")


def test_the_submission_is_in_the_test_tables_order_and_reads_back(val, tmp_path):
    meta = write(tmp_path / "test_meta.csv", [[clip, 0, 3, 50, -1, -1] for clip in CLIPS])
    files = [keyed(tmp_path / f"{i}.csv", LOGITS[i], RNG.permutation(60)) for i in (0, 1)]
    assert manet.score(*files, labels=meta, out=tmp_path / "out") == {}
    mean = (expit(LOGITS[0]) + expit(LOGITS[1])) / 2
    output = np.loadtxt(tmp_path / "out/output.csv", delimiter=",")
    np.testing.assert_allclose(output, np.hstack([np.full((60, 3), 0.55), mean]))
    assert manet.score(tmp_path / "out/output.csv", labels=val)["emotion/mAP"] == mean_ap(mean)


def test_bome_rows_take_the_scores_of_bolds_range_and_may_be_absent(tmp_path, capsys):
    coded = [[clip, 0, *(3 * row[:11])] for clip, row in zip(CLIPS, TRUTH, strict=True)]
    table = write(tmp_path / "bome.csv", [["vidID", "personID", *ELEMENTS], *coded])
    rows = [[CLIPS[i], 0, 3, 50, LOGITS[0][i, 2]] for i in range(50)]
    path = write(tmp_path / "s.csv", [["video,person,start_frame,end_frame,lma/sink"], *rows])
    expected = 100 * average_precision_score(TRUTH[:50, 2], LOGITS[0][:50, 2])
    assert manet.score(path, labels=table)["lma/mAP"] == pytest.approx(expected)
    assert "10 of 60 rows" in capsys.readouterr().out


def test_an_own_table_tells_the_kind_of_each_task(tmp_path):
    rows = [["-a.mp4", "sit", -1], ["b.mp4", "Walk", 1], ["c.mp4", "sit", 0], ["d.mp4", "", ""]]
    table = write(tmp_path / "mine.csv", [["video", "action", "energy"], *rows])
    rows = [["c.mp4", 0.2, 0.8, 0], ["b.mp4", 0.3, 0.7, 1], ["-a.mp4", 0.6, 0.4, 0]]
    path = write(tmp_path / "s.csv", [["video", "action/sit", "action/walk", "x:energy"], *rows])
    metrics = manet.score(path, labels=table, out=tmp_path / "out")
    assert (metrics["action/top1"], metrics["x/mR2"]) == pytest.approx((200 / 3, 50))
    assert manet.score(tmp_path / "out") == metrics


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: write(path, LOGITS[0][:59]), "bare 59 × 26 matrix"),
        (lambda path: write(path, LOGITS[0][:, :25]), "takes 60 × 26 or 60 × 29"),
        (lambda path: write(path, [CATEGORIES[::-1], *LOGITS[0]]), "needs a column 'video'"),
        (lambda path: write(path, LOGITS[0] * np.nan), "line 1|header|no rows"),
        (lambda path: keyed(path, LOGITS[0], range(1, 60)), "no scores for 1 of 60 rows.*line 1"),
        (lambda path: write(path, [["video", "x/y"], ["a.mp4", 1]]), "no columns for x"),
        (lambda path: write(path, np.c_[expit(LOGITS[0]), np.full((60, 3), 5)]), "29 columns"),
        (lambda path: path.parent, "Run `manet test`"),
    ],
)
def test_scores_that_do_not_fit_are_refused(make, message, val, tmp_path):
    with pytest.raises(ManetError, match=message):
        manet.score(make(tmp_path / "s.csv"), labels=val)


def test_compare_takes_folders_of_seeds_and_tells_real_from_unclear(val, tmp_path, capsys):
    for name, i in (("a/0", 0), ("a/1", 1), ("<b>|/0", 2), ("<b>|/1", 2)):
        keyed(tmp_path / name / "scores.csv", LOGITS[i] + int(name[-1]))
    manet.score(tmp_path / "a", labels=val, out=tmp_path / "a/ensemble")
    found = manet.compare(tmp_path / "a", tmp_path / "<b>|", labels=val)
    each = [100 * average_precision_score(TRUTH, logits, average=None) for logits in LOGITS]
    gains = each[2] - (each[0] + each[1]) / 2
    assert found["emotion/mAP"].value == pytest.approx(gains.mean())
    assert found["emotion/Doubt/Confusion/AP"].value == pytest.approx(gains[11])
    printed = capsys.readouterr().out
    assert r"\<b\>\|/1" in printed and printed.count("- A: ") == 2
    row = next(line for line in printed.splitlines() if line.startswith("| emotion/mAR"))
    assert row.split("|")[-2].strip() == "B"

    assert main(["compare", f"{tmp_path}/a/*0", f"{tmp_path}/a/1", "--labels", str(val)]) == 0
    assert "unclear" in next(x for x in capsys.readouterr().out.splitlines() if "mAP" in x)


def test_a_side_is_exactly_its_distinct_tested_seeds(val, tmp_path):
    first, _ = (keyed(tmp_path / f"a/{seed}/scores.csv", LOGITS[0]) for seed in (0, 1))
    with pytest.raises(ManetError, match="not two seeds"):
        manet.compare(tmp_path / "a", first, labels=val)
    write(tmp_path / "a/2/last.pth", [])
    with pytest.raises(ManetError, match=r"no scores\.csv in .*2\. Run"):
        manet.compare(tmp_path / "a", first, labels=val)
    keyed(tmp_path / "a/scores.csv", LOGITS[1])
    with pytest.raises(ManetError, match="holds others too"):
        manet.compare(tmp_path / "a", first, labels=val)


def test_runs_are_compared_on_the_rows_that_they_share(val, tmp_path):
    manet.score(keyed(tmp_path / "s.csv", LOGITS[0]), labels=val, out=tmp_path / "a")
    matrix = write(tmp_path / "bare.csv", LOGITS[0])
    assert manet.compare(matrix, tmp_path / "a")["emotion/mAP"].value == 0
    val.write_text(val.read_text().split("\n", 10)[-1])
    manet.score(keyed(tmp_path / "s.csv", LOGITS[2]), labels=val, out=tmp_path / "b")
    a, b = (100 * average_precision_score(TRUTH[10:], LOGITS[i][10:]) for i in (0, 2))
    assert manet.compare(tmp_path / "a", tmp_path / "b")["emotion/mAP"].value == pytest.approx(
        b - a
    )


def test_negative_class_names_are_not_their_opposites(tmp_path):
    table = write(tmp_path / "mine.csv", [["video", "v"], ["a", -1], ["b", 1]])
    path = write(tmp_path / "s.csv", [["video", "v/-1", "v/1"], ["a", 0.8, 0.2], ["b", 0.7, 0.3]])
    assert manet.score(path, labels=table) == {"v/top1": 50}


def test_runs_with_other_labels_are_not_compared(val, tmp_path):
    path = keyed(tmp_path / "s.csv", LOGITS[0])
    manet.score(path, labels=val, out=tmp_path / "a")
    val.write_text(val.read_text().replace("0.9", "0.0", 1))
    manet.score(path, labels=val, out=tmp_path / "b")
    with pytest.raises(ManetError, match="differ"):
        manet.compare(tmp_path / "a", tmp_path / "b")


def test_curves_name_each_run_with_its_ap(val, tmp_path):
    files = [keyed(tmp_path / f"{n}/scores.csv", LOGITS[i]) for i, n in enumerate(["_a", "$b$"])]
    drawn = manet.curves(
        *files, labels=val, classes=["sadness"], out=tmp_path / "c.svg"
    ).read_text()
    for name, logits in zip(["_a", "$b$"], LOGITS, strict=False):
        expected = 100 * average_precision_score(TRUTH[:, 21], logits[:, 21])
        assert f"{name} (AP {expected:.1f})" in drawn
    assert "emotion/Sadness" in drawn and "Peace" not in drawn


def test_a_table_of_three_runs_in_each_format(val, tmp_path):
    for name, i in (("base/0", 0), ("base/1", 1), ("=a&b_1", 1), ("best", 2)):
        keyed(tmp_path / name / "scores.csv", LOGITS[i])
    runs = [tmp_path / name for name in ("base", "=a&b_1", "best")]
    each = [100 * average_precision_score(TRUTH, logits) for logits in LOGITS]
    for suffix in ("csv", "md", "tex"):
        found = manet.compare(*runs, labels=val, out=tmp_path / f"table.{suffix}")
    assert found["best: emotion/mAP"].value == pytest.approx(each[2] - np.mean(each[:2]))
    table = pd.read_csv(tmp_path / "table.csv").query("metric == 'emotion/mAP'")
    assert table.run.tolist() == ["base", "'=a&b_1", "best"] and table.seeds.tolist() == [2, 1, 1]
    assert table.value.tolist() == pytest.approx([np.mean(each[:2]), *each[1:]], abs=1e-3)
    assert (table.low < table.value).all() and table.difference_low.iloc[2] > 0
    mean, spread = f"{np.mean(each[:2]):.2f}", f"{np.std(each[:2], ddof=1):.2f}"
    assert f"{mean} ± {spread} (" in (tmp_path / "table.md").read_text()
    latex = (tmp_path / "table.tex").read_text()
    assert rf"base & 2 & {mean} $\pm$ {spread}" in latex and r"=a\&b\_1 & 1" in latex


def test_an_ensembles_weights_are_divided_among_a_runs_seeds(val, tmp_path):
    for name, logits in zip(("a/0", "a/1", "b"), LOGITS, strict=True):
        keyed(tmp_path / name / "scores.csv", logits)
    found = manet.score(tmp_path / "a", tmp_path / "b", labels=val, weights=[4, 1])
    assert found["emotion/mAP"] == mean_ap(np.tensordot([2, 2, 1], expit(LOGITS), 1))
    with pytest.raises(ManetError, match="a number for each run"):
        manet.score(tmp_path / "a", tmp_path / "b", labels=val, weights=[1])
