"""Samples as the features that a frozen backbone gives for them, which are computed once."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from manet.datasets.code_stamp import code_stamp
from manet.datasets.feature_store import FeatureStore
from manet.datasets.inputs.base import Input, Preprocess, Views
from manet.datasets.inputs.pixels import PixelInput
from manet.datasets.inputs.streams import Job
from manet.datasets.sample import Sample
from manet.errors import ManetError
from manet.recordings.recording import Recording
from manet.recordings.stored_poses import DETAILS, NAMES
from manet.tasks import Task

VERSION = 1  # Raise it when the same files, settings and weights would give other features.
NOT_SHAPING = {"root", "sources", "cache", "cache_dir", "draws", "optional", "file"}


class Frozen(NamedTuple):
    sample: str  # what names the sample on any machine, and seeds its draws
    stamp: str  # what changes with its files
    content: Any = None  # not looked for where a video's features are all stored


@dataclass(kw_only=True)
class FrozenInput(Input[Frozen]):
    """An item has `features`, (1, C): of the plain view, or in training of it or a draw."""

    source: Input
    store: FeatureStore

    @classmethod
    def of(
        cls, source: Input, backbone: Sequence[object], folder: Path | None, training: bool
    ) -> "FrozenInput":
        """`backbone` is all that shapes a view's features. No `folder` keeps them in memory."""
        if isinstance(source, PixelInput):
            source = replace(source, cache=False)  # Tubes would be read once, and are lossy.
        settings = {f.name: getattr(source, f.name) for f in fields(source)}
        choosers = [getattr(source, name, None) for name in ("sampler", "cropper")]
        parts = [source, *choosers, *source.pipeline.transforms, *backbone]
        described = (
            [VERSION, version("manet"), type(source).__name__],
            {key: value for key, value in settings.items() if key not in NOT_SHAPING},
            code_stamp(parts),
            [part for part in backbone if isinstance(part, str)],
        )
        name = _digest(json.dumps(described, sort_keys=True, default=repr))
        store = FeatureStore(folder / "features" / name if folder else None)
        draws = source.draws if training else 0
        return cls(source=source, store=store, draws=draws, optional=source.optional)

    def locate(self, samples: Sequence[Sample]) -> list[Frozen | ManetError]:
        stamp_of = cache(_stamp)
        found = [Frozen(repr(tuple(s.key)), stamp_of(s.recording)) for s in samples]
        # Checking a video takes longer than all else, and one with features has been checked.
        rows = [
            i
            for i, frozen in enumerate(found)
            if not self.source.has_pixels or any(k not in self.store for k in self._keys(frozen))
        ]
        results: list[Frozen | ManetError] = list(found)
        for i, content in zip(rows, self.source.locate([samples[i] for i in rows]), strict=True):
            is_error = isinstance(content, ManetError)
            results[i] = content if is_error else found[i]._replace(content=content)
        return results

    def _keys(self, frozen: Frozen) -> list[str]:
        return [self._key(frozen, draw) for draw in range(1 + self.draws)]

    def _key(self, frozen: Frozen, draw: int) -> str:
        variant = self.source.variant(frozen.content)
        return _digest(f"{frozen.sample} {frozen.stamp} {variant} {draw}")

    def jobs(self, frozen: Frozen) -> Iterator[tuple[str, Job]]:
        """The views whose features are not stored yet, each with its key in the store."""
        for draw, key in enumerate(self._keys(frozen)):
            if key not in self.store:
                seed = int(_digest(f"{frozen.sample} {draw}"), 16) if draw else None
                yield key, Job(self.source, frozen.content, seed)

    def views(self, content: Frozen, rng: np.random.Generator | None) -> Views:
        draw = int(rng.integers(1 + self.draws)) if rng else 0
        return self.store[self._key(content, draw)][None], np.ones(1, np.float32)

    def item(self, content: Frozen, rng: np.random.Generator | None) -> dict[str, Any]:
        features, weights = self.views(content, rng)
        return {"features": features, "weights": weights}

    def pictures(self, view: np.ndarray, preprocess: Preprocess) -> Sequence[np.ndarray]:
        return []

    def prepare_training(
        self, samples: Sequence[Sample], contents: list[Frozen], tasks: Mapping[str, Task]
    ) -> list[str]:
        own = [frozen.content for frozen in contents]
        notes = self.source.prepare_training(samples, own, tasks)
        contents[:] = [f._replace(content=c) for f, c in zip(contents, own, strict=True)]
        return notes

    @property
    def default_step(self) -> float | None:
        return self.source.default_step


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _stamp(recording: Recording) -> str:
    paths = [recording.video, recording.joints]
    if recording.joints:
        paths += [recording.joints.with_suffix(suffix) for suffix in (NAMES, DETAILS)]
    files = [
        (str(path.absolute()), (stat := path.stat()).st_size, stat.st_mtime_ns)
        for path in paths
        if path and path.exists()
    ]
    # A reader may have turned or scaled the joints that it read.
    tracks = [
        (person, hashlib.sha256(track.frames.tobytes() + track.joints.tobytes()).hexdigest())
        for person, track in (recording.known_tracks or {}).items()
    ]
    return repr(
        (files, tracks, recording.joints is None, recording.rate, recording.from_film_start)
    )
