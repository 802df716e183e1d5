"""What every input offers. Training, testing, predicting and previewing all go through it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from manet.datasets.sample import Sample
from manet.datasets.transforms.compose import TransformPipeline
from manet.errors import AbsentError, ManetError
from manet.recordings.recording import Recording
from manet.tasks import Task

MOST_DRAWS = 100

Config = Mapping[str, Any]
Content = TypeVar("Content")
Views = tuple[np.ndarray, np.ndarray]  # (V, T, ...) distinct views, and (V,) how often each counts
Preprocess = Callable[[np.ndarray], np.ndarray]


@dataclass(kw_only=True)
class Input(ABC, Generic[Content]):
    """How a model sees a sample. A sample's `Content` is found once, and gives many views.

    Args:
        root, sources: Where the samples come from.
        cache_dir: Where an input that has a cache keeps it.
        transforms: Configs of further augmentation, for each training view.
        draws: For a frozen backbone, the augmented views of a training sample whose features are
            cached beside those of the plain view.
        optional: As a stream, it is masked where a row's file or person is absent.
    """

    root: str | Path = ""
    sources: Sequence[Config] = ()
    cache_dir: str | Path | None = None
    transforms: Sequence[Config] | None = None
    draws: int = 1
    optional: bool = False
    batch_size = 256  # samples at a time in `predict`
    has_pixels: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not (isinstance(self.draws, int) and 0 <= self.draws <= MOST_DRAWS):
            raise ManetError(f"A dataset's draws must be a whole number from 0 to {MOST_DRAWS}.")
        self.pipeline = TransformPipeline(self.transforms or (), self.has_pixels)

    @abstractmethod
    def locate(self, samples: Sequence[Sample]) -> Sequence[Content | ManetError]:
        """For each sample, its content or what is wrong with it."""

    @abstractmethod
    def views(self, content: Content, rng: np.random.Generator | None) -> Views:
        """One random view in training. At test, `rng` is None."""

    @abstractmethod
    def pictures(self, view: np.ndarray, preprocess: Preprocess) -> Sequence[np.ndarray]:
        """Some (H, W, 3) images of a view. `preprocess` gives what the backbone would get."""

    def item(self, content: Content, rng: np.random.Generator | None) -> dict[str, Any]:
        """A sample's `views`, and the `weights` with which their scores are averaged."""
        views, counts = self.views(content, rng)
        if rng and self.transforms:
            views = self.pipeline(views[0], rng)[None]
        return {"views": self.finish(views), "weights": (counts / counts.sum()).astype(np.float32)}

    def strips(self, item: Mapping[str, Any], preprocess: Preprocess) -> dict[str, Sequence]:
        """Rows of `pictures` of an item, by what a title adds for each."""
        return {"": self.pictures(item["views"][0], preprocess)}

    def example(self, rng: np.random.Generator) -> np.ndarray:
        """Random numbers in the shape of a test view, for export."""
        raise ManetError(f"A {type(self).__name__} has no fixed shape, so it cannot be exported.")

    def variant(self, content: Content) -> str:
        """What shapes a sample's views beside its files and this input's settings."""
        return ""

    def finish(self, views: np.ndarray) -> np.ndarray:
        """What is computed from the views once they are cropped and augmented."""
        return views

    def stream(
        self, samples: Sequence[Sample], trained_fps: float | None
    ) -> Iterator[tuple[int, Content]]:
        """The place and content of each sample of one recording that shows its person."""
        for i, found in enumerate(self.locate(samples)):
            if not isinstance(found, ManetError):
                yield i, found
            elif not isinstance(found, AbsentError):
                raise found

    def prepare_training(
        self, samples: Sequence[Sample], contents: list[Content], tasks: Mapping[str, Task]
    ) -> list[str]:
        """Adjust the contents to the training labels, and return notes for the log."""
        return []

    def describe(self, contents: Sequence[Content]) -> list[str]:
        """Notes for the log on what was found."""
        return []

    def fill_cache(self, contents: Sequence[Content]) -> list[str]:
        """Write what the cache lacks, and return notes for the log."""
        return []

    @property
    def default_step(self) -> float | None:
        """Seconds between predictions, for an input that looks around a moment."""
        return None

    @property
    def first_stage_tasks(self) -> Mapping[str, Task]:
        """The tasks of another model whose bouts this input reads."""
        return {}

    @property
    def first_stage_results(self) -> Path | None:
        """The folder in which a test of that model left them."""
        return None


def locate_each(
    samples: Sequence[Sample], content_of: Callable[[Sample, Recording], Content]
) -> list[Content | ManetError]:
    """Call a function with each sample and its recording, and keep its errors as results."""
    # A recording keeps what it has read. Copies let go of the people whom no sample needs.
    recent = lru_cache(maxsize=64)(copy)
    found: list[Content | ManetError] = []
    for sample in samples:
        try:
            found.append(content_of(sample, recent(sample.recording)))
        except ManetError as error:
            found.append(error)
    return found


def evenly_spaced(view: np.ndarray, most: int = 8) -> np.ndarray:
    return view[np.linspace(0, len(view) - 1, min(len(view), most)).round().astype(int)]
