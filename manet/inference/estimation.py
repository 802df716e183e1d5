"""Running a pose estimator over videos, on every core, in pieces that a journal keeps."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from threading import Event

import numpy as np
from joblib import cpu_count
from tqdm import tqdm

from manet.errors import ManetError
from manet.io.journal import Journal
from manet.pose.estimators.base import Estimator
from manet.video.codec import decode
from manet.video.playback import Playback
from manet.video.shots import CutFinder

PIECE = 150  # sampled frames. An estimator starts each afresh, so any core may take any.
LEAD_IN = 4  # sampled frames before a stretch, which tell the cut finder what is usual


@dataclass
class Estimation:
    """One video's. Its journal has the `frames`, `joints` and `cuts` of each finished piece."""

    video: Path
    fps: float
    journal: Journal
    playback: Playback = field(init=False)
    looked: list[int] = field(init=False)
    error: ManetError | None = None

    def __post_init__(self) -> None:
        self.playback = Playback.of(self.video)
        self.looked = self.playback.every(1 / self.fps)

    def missing(self) -> list[int]:
        return [n for n in range(math.ceil(len(self.looked) / PIECE)) if n not in self.journal]

    def run(self, pieces: Sequence[int], estimator: Estimator, tick: Callable[[], bool]) -> None:
        """`tick` is called for each frame, and says whether to go on."""
        starts = {piece * PIECE for piece in pieces}
        wanted = {i for start in starts for i in range(max(start - LEAD_IN, 0), start + PIECE)}
        places = sorted(i for i in wanted if i < len(self.looked))
        images = decode(self.video, {self.looked[i] for i in places})
        finder, playback = CutFinder(), self.playback
        for i, (number, image) in zip(places, images, strict=True):
            is_cut = finder.is_cut(image)
            if i - i % PIECE not in starts:
                continue
            if i in starts:
                found: dict[str, list[np.ndarray]] = {"frames": [], "joints": [], "cuts": []}
            if is_cut or i in starts:
                estimator.forget()
            people = estimator(playback.squared(image), playback.times[number])
            found["joints"].append((people / (playback.pixel_aspect, 1, 1)).astype(np.float32))
            found["frames"].append(np.full(len(people), number))
            found["cuts"].append(np.full(int(is_cut), number))
            if (i + 1) % PIECE == 0 or i + 1 == len(self.looked):
                self.journal[i // PIECE] = {key: np.concatenate(v) for key, v in found.items()}
            if not tick():
                return


Stretch = tuple[Estimation, list[int]]  # pieces that one core takes in turn


def _stretches(missing: Sequence[Stretch]) -> list[Stretch]:
    """Long ones first, which need few seeks, and then ever shorter, so the cores end together."""
    left, stretches = sum(len(pieces) for _, pieces in missing), []
    for estimation, pieces in missing:
        while pieces:
            length = min(math.ceil(left / (2 * cpu_count())), len(pieces))
            stretches.append((estimation, pieces[:length]))
            pieces, left = pieces[length:], left - length
    return stretches


def estimate(estimations: Sequence[Estimation], new_estimator: Callable[[], Estimator]) -> None:
    """Finish the journals. A video that fails keeps its `error`, and stops no other.

    Decoders and estimators let go of Python's lock, so threads keep every core busy.
    """
    missing = [(estimation, estimation.missing()) for estimation in estimations]
    if not (stretches := _stretches(missing)):
        return
    frames = sum(min(len(e.looked) - n * PIECE, PIECE) for e, pieces in missing for n in pieces)
    idle: SimpleQueue[Estimator] = SimpleQueue()
    stop, workers = Event(), min(cpu_count(), len(stretches))

    def tick() -> bool:
        progress.update()
        return not stop.is_set()

    def run(stretch: Stretch) -> None:
        (estimation, pieces), estimator = stretch, idle.get()
        try:
            if not stop.is_set():
                estimation.run(pieces, estimator, tick)
        except ManetError as error:
            estimation.error = error
        except BaseException:
            stop.set()
            raise
        finally:
            idle.put(estimator)

    with ExitStack() as stack:
        for _ in range(workers):
            idle.put(estimator := new_estimator())
            stack.callback(estimator.close)
        progress = stack.enter_context(tqdm(desc="Poses", total=frames, unit="frame", disable=None))
        pool = stack.enter_context(ThreadPoolExecutor(workers))
        stack.callback(stop.set)
        list(pool.map(run, stretches))
