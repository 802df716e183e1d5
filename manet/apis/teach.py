"""`teach`: a body-language model from a few coded examples."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from mmengine.config import Config

from manet.apis.poses import PoseMaker
from manet.coding.formats import read_coding
from manet.datasets.sample import Reading
from manet.datasets.steps import Steps
from manet.engine.assemble import build_loader
from manet.engine.checkpoint import Checkpoint, inputs_of, storable
from manet.engine.config import load_config
from manet.engine.loops import fit_model
from manet.errors import ManetError, did_you_mean
from manet.inference.lesson import Lesson, build_lesson
from manet.models.heads.fitted import Examples
from manet.recordings.finding import find_sources
from manet.registry import DATASETS, MODELS, build
from manet.tasks import BACKGROUND

MOST_FOLDS = 10


@dataclass(frozen=True)
class Taught:
    path: Path
    accuracy: dict[
        str, float
    ]  # '<part>/<label>': the percentage of its examples that is recognised
    suspects: list[str]


def teach(
    coding: str | Path,
    *,
    out: str | Path,
    poses: str | Path | None = None,
    fps: float | None = None,
    layout: str | None = None,
    tiers: Sequence[str] = (),
    complete: bool = False,
) -> Taught:
    """Fit the default first stage, report how well each class is recognised, and save the model.

    Poses are looked for beside the coding unless `poses` names them. `complete` says that
    whatever is not coded is background.
    """
    coding, out = Path(coding), Path(out)
    _require_replaceable(out)
    if not (events := read_coding(coding, tiers)):
        raise ManetError(f"{coding} holds no intervals.")
    place = Path(poses or (coding if coding.is_dir() else coding.parent))
    sources = {source.name: source for source in find_sources([place]) if source.poses}
    wanted = {event.recording: event.origin for event in reversed(events)}
    if len(wanted) == len(sources) == 1 and place.is_file():
        sources = dict(zip(wanted, sources.values(), strict=True))
    for name, origin in wanted.items():
        if name not in sources:
            raise ManetError(
                f"{origin}: {place} has no poses for {name}.{did_you_mean(name, sources)} "
                "Make them with `manet poses`, and name their folder with --poses."
            )
    with TemporaryDirectory() as scratch:
        maker = PoseMaker(Path(scratch), fps, layout)
        recordings = {name: maker.recording(sources[name]) for name in wanted}
    cfg = load_config("body_language/stage1")
    lesson = build_lesson(events, recordings, cfg)
    model, examples, spec = _fit(cfg, lesson, complete)
    accuracy, suspects = _report(model, examples)
    Checkpoint(out, spec, model.state_dict(), {"seed": 0, "epoch": 1, "taught": True}).write()
    print(f"Wrote {out}.")
    return Taught(out, accuracy, suspects)


def _require_replaceable(out: Path) -> None:
    """Teaching again takes seconds, so a taught model may be replaced. Nothing else may."""
    try:
        if not out.exists() or Checkpoint.read(out).progress.get("taught"):
            return
    except ManetError:
        pass
    raise ManetError(f"{out} exists, and is not a taught model. Choose another --out.")


def _fit(
    cfg: Config, lesson: Lesson, complete: bool
) -> tuple[Any, dict[str, Examples], dict[str, Any]]:
    config = storable(cfg.model) | {
        "tasks": {name: {"kind": t.kind, "labels": t.labels} for name, t in lesson.tasks.items()},
        "parts": {name: name for name in lesson.tasks},
        "heads": {name: cfg.model.heads.upper for name in lesson.tasks},
    }
    reading = Steps(complete=complete).training(lesson.people, lesson.tasks)
    source = {"type": _Given, "reading": reading}
    dataset = build(
        DATASETS,
        inputs_of(cfg.dataset),
        root="",
        sources=[source],
        tasks=lesson.tasks,
        split="train",
    )
    print(*dataset.notes, sep="\n")
    torch.manual_seed(0)
    model = build(MODELS, config)
    examples = fit_model(
        model, build_loader(cfg, dataset, torch.device("cpu")), cfg.train_cfg.passes
    )
    spec = {"model": config, "preprocessing": inputs_of(cfg.dataset), "bouts": cfg.bouts}
    return model, examples, storable(spec | {"frame_rate": None})


@dataclass
class _Given:
    reading: Reading

    def read(self, *_: object) -> Reading:
        return self.reading


def _report(model: Any, given: Mapping[str, Examples]) -> tuple[dict[str, float], list[str]]:
    accuracy, suspects, lines = {}, [], [f"{'class':<36}examples  recognised when left out"]
    for name, examples in given.items():
        labels, verdicts = model.tasks[name].labels, _left_out(model.heads[name], examples)
        for label, count in enumerate(examples.counts(len(labels))):
            title, own = (
                f"{name}/{labels[label]}",
                {s: v for (c, s), v in verdicts.items() if c == label},
            )
            if own:
                accuracy[title] = 100 * sum(verdict == label for verdict in own.values()) / len(own)
            if count or labels[label] != BACKGROUND:
                figure = (
                    f"{accuracy[title]:.0f}%"
                    if own
                    else "too few to tell"
                    if count
                    else "NONE IS VISIBLE"
                )
                lines.append(f"{title:<36}{count:8}  {figure}")
            suspects += [
                f"{examples.names[source]} is coded {labels[label]}, "
                f"but looks like {labels[verdict]}."
                for source, verdict in own.items()
                if verdict != label and labels[verdict] != BACKGROUND
            ]
    print(*lines, *suspects, sep="\n")
    return accuracy, suspects


def _left_out(head: Any, examples: Examples) -> dict[tuple[int, int], int]:
    """What each example, by class and source, is taken for by a head that never saw it.

    One example of each class is left out at a time, or a tenth of them where there are many.
    """
    trial, folds, verdicts = deepcopy(head), torch.full_like(examples.classes, -1), {}
    for label in examples.classes.unique().tolist():
        own = examples.classes == label
        sources, ranks = examples.sources[own].unique(return_inverse=True)
        if label >= 0 and len(sources) > 1:
            folds[own] = ranks % MOST_FOLDS
    for fold in folds[folds >= 0].unique():
        try:
            trial.fit(examples.where(folds != fold))
        except ManetError:  # What is left is too little to calibrate.
            continue
        held = examples.where(folds == fold)
        scores = trial.classify(held.features).softmax(dim=1)
        for label, source in set(zip(held.classes.tolist(), held.sources.tolist(), strict=True)):
            rows = (held.classes == label) & (held.sources == source)
            verdicts[label, source] = int(scores[rows].mean(dim=0).argmax())
    return dict(sorted(verdicts.items()))
