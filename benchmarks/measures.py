"""The measures on real movement, and their speed.

python benchmarks/measures.py ACTED_EMOTION MSRC12

Each is a data root, as docs/pose_results.md describes.
"""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from timing import MANET, python

import manet


def acted(root: Path, out: Path) -> None:
    found = manet.measure(root / "joints", out=out / "acted", fps=30).measures
    table = found.merge(pd.read_csv(root / "labels.csv"), on="recording")
    means = table.pivot_table("movement", "content", "emotion")[["happy", "sad"]].dropna()
    print(
        f"Happy moves more than sad in {(means.happy > means.sad).sum()} of {len(means)} contents."
    )


def gestures(root: Path, out: Path) -> None:
    """Each performance of a gesture against those of the five others."""
    coding = root / "intervals.csv"
    table = manet.measure(root / "joints", out=out / "msrc", fps=30, bouts=coding).measures
    for name, label in (("sink", "bow"), ("spread", "lift_arms")):
        rows = table.dropna(subset=name)
        area = roc_auc_score(rows.label == label, rows[name])
        print(f"{name} marks {label} at AUC {area:.3f}, in {len(rows):,} of {len(table):,} bouts.")


def rates(root: Path, out: Path) -> None:
    """Each measure at lower frame rates, as a share of its value at 30 fps."""
    found = {}
    for every in (1, 2, 3, 6):
        (folder := out / f"every{every}").mkdir()
        for path in sorted(root.glob("joints/*.npy"))[::8]:
            table = np.load(path)[::every]
            np.save(folder / path.name, np.c_[table[:, 0] // every, table[:, 1:]])
        rows = manet.measure(folder, out=folder / "out", fps=30 / every).measures
        found[30 // every] = rows.loc[:, "movement":"leg_bounce"]
    print(pd.DataFrame({fps: (rows / found[30]).median() for fps, rows in found.items()}).round(2))


def strangers(root: Path, out: Path) -> None:
    """An hour of MSRC-12 as one person, beside another hour, and beside itself 1.5 s later."""
    joints = np.concatenate([np.load(path) for path in sorted(root.glob("joints/*.npy"))])
    frames = 3600 * 30
    for name, first in (("a copy 1.5 s later", 0), ("a stranger", frames)):
        table = np.concatenate([joints[45 : 45 + frames], joints[first : first + frames]])
        table[:, 0], table[:, 1] = np.tile(np.arange(frames), 2), np.repeat([0, 1], frames)
        np.save(out / "pair.npy", table)
        cost = python(MANET, "measure", out / "pair.npy", "--fps", 30, "--out", out)
        found = pd.read_csv(out / "pairs.csv").iloc[0, 6:11].to_dict()
        print(f"With {name}: {found}. An hour of two took {cost.seconds:.1f} s.")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for name in ("acted_emotion", "msrc12"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        acted(args.acted_emotion, Path(folder))
        gestures(args.msrc12, Path(folder))
        rates(args.msrc12, Path(folder))
        strangers(args.msrc12, Path(folder))


if __name__ == "__main__":
    main()
