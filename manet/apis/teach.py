"""`teach`: train the default first stage on a coding."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from manet.coding.formats import read_coding
from manet.coding.matching import by_recording
from manet.datasets.dataset import Dataset
from manet.datasets.readers.intervals import Intervals
from manet.datasets.steps import Person
from manet.engine.assemble import build_loader
from manet.engine.checkpoint import Checkpoint, spec_of, storable
from manet.engine.config import load_config, tasks_of
from manet.engine.loops import fit_model
from manet.engine.prepare import require_usable
from manet.engine.teaching import left_out_verdicts, tasks_of_coding
from manet.errors import ManetError
from manet.models.heads.fitted import Examples
from manet.recordings.finding import find_recordings
from manet.registry import INPUTS, MODELS, build
from manet.tasks import BACKGROUND


@dataclass(frozen=True)
class Taught:
    path: Path
    # By '<part>/<label>', the percentage of examples that are recognised when left out.
    accuracy: dict[str, float]
    suspects: list[str]  # a sentence for each example that looks like another class


def teach(
    coding: str | Path,
    *,
    out: str | Path,
    poses: str | Path | None = None,
    fps: float | None = None,
    layout: str | None = None,
    size: str | None = None,
    orientation: str = "upright",
    tiers: Sequence[str] = (),
    recording: str | None = None,
    coder: str | None = None,
    complete: bool = False,
) -> Taught:
    """Learn the coded classes, print how well each is recognised, and save the model.

    Args:
        coding: A table, a file of ELAN, BORIS or Datavyu, or a folder of those.
        out: The checkpoint to write. Only a taught model is replaced.
        poses: The recordings' joints, or their folder. By default they lie beside the coding.
        fps, layout, size, orientation: As for `poses`.
        tiers: The ELAN tiers, or Datavyu's columns, that hold the coding.
        recording: The recording, where a coding names none. Or part of the name of the one to
            use, where it has several.
        coder: Part of the name of the coder, observation, sheet or file to use, where several
            cover the same time.
        complete: Whatever is not coded is background.
    """
    coding, out = Path(coding), Path(out)
    _require_replaceable(out)
    reader = Intervals(
        fps=fps,
        layout=layout,
        size=size,
        orientation=orientation,
        tiers=tiers,
        recording=recording,
        coder=coder,
        complete=complete,
    )
    people = _coded_people(
        reader, coding, Path(poses or (coding if coding.is_dir() else coding.parent))
    )

    cfg = load_config("body_language/stage1")
    tasks = tasks_of_coding(people, tasks_of(cfg))
    cfg.model.tasks = {name: dict(kind=t.kind, labels=t.labels) for name, t in tasks.items()}
    cfg.model.parts = {name: name for name in tasks}
    cfg.model.heads = dict.fromkeys(tasks, cfg.model.heads.upper)
    cfg.dataset.update(root=str(coding), sources=[])
    dataset = Dataset(reader.training(people, tasks), build(INPUTS, cfg.dataset), tasks, "train")
    require_usable(cfg, {"train": dataset})
    print(*dataset.notes, sep="\n")

    torch.manual_seed(cfg.randomness.seed)
    model = build(MODELS, cfg.model)
    loader = build_loader(cfg, dataset, torch.device("cpu"))
    accuracy, suspects = _report(model, fit_model(model, loader, cfg.train_cfg.passes))
    progress = {"seed": cfg.randomness.seed, "epoch": 1, "taught": True}
    Checkpoint(out, storable(spec_of(cfg, dataset)), model.state_dict(), progress).write()
    print(f"Wrote {out}.")
    return Taught(out, accuracy, suspects)


def _require_replaceable(out: Path) -> None:
    """Teaching again takes seconds, so a taught model may be replaced. Nothing else may."""
    with suppress(ManetError):
        if not out.exists() or Checkpoint.read(out).progress.get("taught"):
            return
    raise ManetError(f"{out} exists, and is not a taught model. Choose another --out.")


def _coded_people(reader: Intervals, path: Path, poses: Path) -> list[Person]:
    coding = read_coding(path, reader.selection)
    files = {found.name: found for found in find_recordings([poses], quiet=True) if found.poses}
    if poses.is_file() and len(names := {Path(row.recording).name for row in coding}) == 1:
        files = {name: found._replace(name=name) for name in names for found in files.values()}
    absent = (
        f"{poses} has no poses for {{}}. Make them with `manet poses`, and name their folder with "
        "--poses. If the coding is of another recording, name that with --recording."
    )
    paths = {name: found.poses for name, found in files.items() if found.poses}
    return list(reader.people(path, by_recording(coding, files, absent, paths), files, "train"))


def _report(model: Any, given: Mapping[str, Examples]) -> tuple[dict[str, float], list[str]]:
    accuracy, suspects, lines = {}, [], [f"{'class':<36}examples  recognised when left out"]
    for name, examples in given.items():
        labels, verdicts = model.tasks[name].labels, left_out_verdicts(model.heads[name], examples)
        for label, count in enumerate(examples.counts(len(labels))):
            title = f"{name}/{labels[label]}"
            figure = "too few to tell" if count else "NONE IS VISIBLE"
            if hits := [found == label for (coded, _), found in verdicts.items() if coded == label]:
                accuracy[title] = 100 * sum(hits) / len(hits)
                figure = f"{accuracy[title]:.0f}%"
            if count or labels[label] != BACKGROUND:
                lines.append(f"{title:<36}{count:8}  {figure}")
        suspects += [
            f"{examples.names[example]} is coded {labels[coded]}, but looks like {labels[found]}."
            for (coded, example), found in verdicts.items()
            if found != coded and labels[found] != BACKGROUND
        ]
    print(*lines, *suspects, sep="\n")
    return accuracy, suspects
