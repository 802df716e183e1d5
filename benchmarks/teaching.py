"""Teaching from six examples a class, through `teach` and `predict`, on public data.

DATA holds msrc12/, precog/, utkinect/ and penn_action/. Each row prints the mean and the standard
deviation over its draws of the examples.
"""

import contextlib
import io
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d
from scipy.optimize import linear_sum_assignment
from sklearn.ensemble import RandomForestClassifier

import manet
from manet.coding.grid import runs
from manet.datasets.readers.penn_action import PennAction
from manet.datasets.steps import Person
from manet.engine.config import load_config, tasks_of
from manet.pose.track import read_tracks, write_tracks
from manet.recordings.recording import Recording
from manet.spotting.features import geometry
from manet.spotting.movement import Movement

FPS, EXAMPLES, OVERLAP = 30, 6, 0.2
Figures = dict[str, float]


def overlaps(bouts: pd.DataFrame, truth: pd.DataFrame) -> np.ndarray:
    """(bouts, truth) intersections over unions; 0 between other recordings or labels."""
    ours, theirs = ({c: side[c].to_numpy() for c in side} for side in (bouts, truth))
    common = np.minimum.outer(ours["end"], theirs["end"])
    common -= np.maximum.outer(ours["start"], theirs["start"])
    whole = np.add.outer(ours["end"] - ours["start"], theirs["end"] - theirs["start"]) - common
    same = [ours[key][:, None] == theirs[key] for key in ("recording", "label")]
    return np.where(same[0] & same[1], common.clip(0) / whole, 0)


class Gestures:
    """The first `classes` labels are taught from odd subjects, and looked for in even ones."""

    def __init__(self, root: Path, classes: int, draw: int) -> None:
        table, self.joints = pd.read_csv(root / "intervals.csv"), root / "joints"
        wanted = table[table.label.isin(sorted(set(table.label))[:classes])]
        self.truths = [wanted[wanted.subject % 2 == side] for side in (0, 1)]
        self.files = [
            [self.joints / f"{name}.npy" for name in sorted(set(own.recording))]
            for _, own in table.groupby(table.subject % 2)
        ]
        self.examples = self.truths[1].groupby("label").sample(EXAMPLES, random_state=draw)

    def figures(self, bouts: pd.DataFrame, prefix: str = "") -> Figures:
        f1, false = [], 0
        for label, truth in self.truths[0].groupby("label"):
            shares = overlaps(bouts[bouts.label == label], truth)
            hits = (shares >= OVERLAP)[linear_sum_assignment(shares >= OVERLAP, maximize=True)]
            f1.append(200 * hits.sum() / sum(shares.shape))
            false += int(np.sum(~shares.any(axis=1)))
        hours = sum(np.ptp(np.load(file)[:, 0]) for file in self.files[0]) / FPS / 3600
        return {f"{prefix}event_F1": float(np.mean(f1)), f"{prefix}false_an_hour": false / hours}

    def taught(self, *codings: Path) -> Path:
        model = codings[-1].with_suffix(".pth")
        return manet.teach(*codings, poses=self.joints, fps=FPS, out=model).path

    def bouts(self, model: Path, side: int) -> pd.DataFrame:
        return manet.predict(model, *self.files[side], fps=FPS, out=f"{model}{side}").bouts


def gestures(root: Path, classes: int, draw: int, work: Path) -> Figures:
    """Then again, after verdicts on the bouts that the model asks about in the odd subjects."""
    data = Gestures(root, classes, draw)
    data.examples.to_csv(coding := work / "coding.csv", index=False)
    before = data.figures(data.bouts(model := data.taught(coding), 0))
    data.bouts(model, 1)
    asked = pd.read_csv(doubtful := Path(f"{model}1/doubtful.csv"))
    is_true = overlaps(asked, data.truths[1]).max(axis=1) >= OVERLAP
    asked.assign(verdict=np.where(is_true, "yes", "no")).to_csv(doubtful, index=False)
    return before | data.figures(data.bouts(data.taught(coding, doubtful), 0), "corrected_")


def forest(root: Path, classes: int, draw: int, _: Path) -> Figures:
    """A random forest on window statistics. Background is as much uncoded time as a class has."""
    data, step = Gestures(root, classes, draw), 0.2
    usual = (data.examples.end - data.examples.start).median()

    def statistics(file: Path) -> tuple[Movement, np.ndarray]:
        recording = Recording(file.stem, joints=file, fps=FPS)
        movement = Movement.of(Person(recording, recording.find("")), step)
        values = geometry(movement.joints, "body").numpy()
        mean, square = (uniform_filter1d(v, int(usual / step) | 1, 0) for v in (values, values**2))
        return movement, np.hstack([values, mean, (square - mean**2).clip(0) ** 0.5])

    peopled = [[file for file in side if read_tracks(file)] for side in data.files]
    uncoded = np.concatenate([statistics(file)[1] for file in peopled[1]])
    one_class = round(EXAMPLES * usual / step)
    rows = list(np.random.default_rng(draw).permutation(uncoded)[:one_class])
    labels = [""] * len(rows)
    for example in data.examples.itertuples():
        movement, values = statistics(data.joints / f"{example.recording}.npy")
        rows += list(own := values[slice(*movement.steps(example.start, example.end))])
        labels += [example.label] * len(own)
    model, bouts = RandomForestClassifier(random_state=0).fit(rows, labels), []
    for file in peopled[0]:
        movement, values = statistics(file)
        classes_at = uniform_filter1d(model.predict_proba(values), 3, 0).argmax(axis=1)
        bouts += [
            (file.stem, model.classes_[label], *movement.edges[[first, stop]])
            for first, stop, label in runs(classes_at)
            if label and (stop - first) * step >= usual / 3
        ]
    return data.figures(pd.DataFrame(bouts, columns=["recording", "label", "start", "end"]))


def utkinect(root: Path, _: int, work: Path) -> Figures:
    """All examples of subjects 1 to 5, so there is one draw."""
    table = pd.read_csv(root / "intervals.csv")
    for name, rows in table.groupby(np.where(table.subject <= "s05", "taught", "scored")):
        rows.to_csv(work / f"{name}.csv", index=False)
    model = manet.teach(work / "taught.csv", poses=root / "joints", fps=60, out=work / "m.pth").path
    scored = [file for file in root.glob("joints/*.npy") if file.name > "s06"]
    manet.predict(model, *scored, fps=60, out=work / "out")
    found = manet.score(work / "out", labels=work / "scored.csv", fps=60)
    keys = ("body/frame_F1", "body/segment_F1", "body/false_bouts_per_hour", "body/kappa")
    return {key: found[key] for key in keys}


def penn(root: Path, draw: int, work: Path) -> Figures:
    """A test clip is right if its class has the most time. The other training clips are uncoded."""
    (task,) = (tasks := tasks_of(load_config("actions/penn_few_shot"))).values()
    labels = {}
    for split in ("train", "val", "test"):
        clips = PennAction(examples=EXAMPLES, draw=draw).read(root, split, tasks).samples
        labels[split] = pd.Series(
            {c.name: task.labels[int(c.labels[task.name].argmax())] for c in clips}
        )
        for clip in clips:
            write_tracks(
                work / ("test" if split == "test" else "train") / f"{clip.name}.npy",
                clip.recording.tracks,
            )
    labels["train"].rename_axis("recording").rename("label").to_csv(work / "coding.csv")
    manet.teach(work / "coding.csv", poses=work / "train", out=work / "m.pth", fps=FPS)
    summary = manet.predict(work / "m.pth", work / "test", out=work / "out", fps=FPS).summary
    longest = summary[summary["count"] > 0].sort_values("total_time").groupby("recording").label
    return {"top1": 100 * (longest.last().reindex(labels["test"].index) == labels["test"]).mean()}


def rows(data: Path, draws: int) -> Iterator[tuple[str, Callable[[int, Path], Figures], int]]:
    for name, classes in (("msrc12", 4), ("precog", 8)):
        yield f"{name}/taught", partial(gestures, data / name, classes), draws
        yield f"{name}/forest", partial(forest, data / name, classes), draws
    yield "utkinect/taught", partial(utkinect, data / "utkinect"), 1
    yield "penn/taught", partial(penn, data / "penn_action"), draws


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("patterns", nargs="*", default=["*"], help="rows, such as 'msrc12/*'")
    parser.add_argument("--draws", type=int, default=5)
    args = parser.parse_args()
    for name, measure, draws in rows(args.data, args.draws):
        if any(fnmatch(name, pattern) for pattern in args.patterns):
            found = []
            for draw in range(draws):
                with TemporaryDirectory() as work, contextlib.redirect_stdout(io.StringIO()):
                    found.append(measure(draw, Path(work)))
            table = pd.DataFrame(found)
            cells = (
                f"{key} {table[key].mean():.1f} ± {table[key].std(ddof=0):.1f}" for key in table
            )
            print(f"{name} ({draws}): {', '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
