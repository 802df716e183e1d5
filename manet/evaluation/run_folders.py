"""Finding the scores of runs, and the record of where each came from."""

import glob
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from manet.errors import ManetError, first_few
from manet.io.guard import digest

SCORES, LABELS, SOURCE = "scores.csv", "labels.csv", "source.json"
RESULTS = (SCORES, LABELS, SOURCE, "metrics.json", "per_class.csv", "sequences.csv", "output.csv")


def find_scores(*runs: str | Path) -> list[Path]:
    """A run is a file, a tested run's folder, a folder of those, or a pattern for any of them."""
    if not runs:
        raise ManetError("Name at least one run, or one file of scores.")
    return [path for run in runs for place in _expand(run) for path in _scores_in(place)]


def origin_of(scores: Path) -> dict[str, Any]:
    """`split`, `checkpoint`, `sha256`, `epoch` and `seed`, or an `ensemble`'s files. Or empty."""
    path = scores.with_name(SOURCE)
    if scores.name != SCORES or not path.is_file():
        return {}
    try:
        return dict(json.loads(path.read_text(encoding="utf-8")))
    except (TypeError, ValueError) as error:
        raise ManetError(f"{path} is damaged. Delete it.") from error


def checkpoint_of(results: Path, origin: Mapping[str, Any]) -> Path | None:
    """The checkpoint that gave some scores: moved with them, or else where it was."""
    if "checkpoint" not in origin:
        return None
    places = (
        results / origin.get("checkpoint_relative", origin["checkpoint"]),
        Path(origin["checkpoint"]),
    )
    return next((path for path in places if path.is_file() and not has_changed(path, origin)), None)


def has_changed(checkpoint: Path, origin: Mapping[str, Any]) -> bool:
    """Whether a checkpoint is known to differ from the one that gave some scores."""
    return "sha256" in origin and digest(checkpoint) != origin["sha256"]


def run_names(paths: Sequence[Path]) -> list[str]:
    """What tells each file of scores from the others."""
    runs = [(p.parent if p.name == SCORES else p.with_suffix("")).absolute() for p in paths]
    shared = os.path.commonpath([run.parent for run in runs])
    return [run.relative_to(shared).as_posix() for run in runs]


def _expand(run: str | Path) -> list[Path]:
    places = [run] if Path(run).exists() else sorted(glob.glob(str(run)))  # noqa: PTH207
    if not places:
        raise ManetError(f"{run} does not exist.")
    return [Path(place) for place in places]


def _scores_in(place: Path) -> list[Path]:
    if place.is_file():
        return [place]
    trained = sorted(path.parent for path in place.glob("*/last.pth"))
    if (place / SCORES).is_file():
        if trained:
            raise ManetError(
                f"{place} is a run, and holds others too. Name {place / SCORES} for the one, or "
                f"'{place}/*/{SCORES}' for the others."
            )
        return [place / SCORES]
    found = sorted(place.glob(f"*/{SCORES}"))
    found = [path for path in found if "ensemble" not in origin_of(path)]
    untested = [folder for folder in trained if folder / SCORES not in found]
    if untested or not found:
        raise ManetError(
            f"There is no {SCORES} in {first_few(untested or [place])}. Run `manet test` first."
        )
    return found
