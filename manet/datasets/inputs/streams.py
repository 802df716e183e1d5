"""Several inputs side by side: the body, the scene, the head, the joints, stored features."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from manet.datasets.inputs.base import Config, Input, Preprocess, Views
from manet.datasets.inputs.footage import Footage, fill_cache, load, planned
from manet.datasets.inputs.pixels import PixelInput
from manet.datasets.sample import Sample
from manet.errors import AbsentError, LackingError, ManetError
from manet.registry import INPUTS, build, lookup
from manet.tasks import Task

Contents = dict[str, Any]  # by stream, without those that the sample lacks
Key = TypeVar("Key")


class Job(NamedTuple):
    """An item to make: an augmented one from a seed, or else the plain one."""

    input: Input
    content: Any
    seed: int | None

    def rng(self) -> np.random.Generator | None:
        return None if self.seed is None else np.random.default_rng(self.seed)


def items_of(
    jobs: Mapping[Key, Job], to_cache: Collection[Footage] = ()
) -> Iterator[tuple[Key, dict[str, Any]]]:
    """Each job's item, in no particular order. Their one video is decoded once at most."""
    requests = {}
    for key, job in jobs.items():
        if isinstance(job.input, PixelInput) and not (job.content.images or job.content.is_cached):
            requests[key] = job.content, job.input.needed(job.content, job.rng())
        else:
            yield key, job.input.item(job.content, job.rng())
    for key, footage in load(requests, to_cache):
        yield key, jobs[key].input.item(footage, jobs[key].rng())


@INPUTS.register_module("StreamDataset")
@dataclass(kw_only=True)
class StreamInput(Input[Contents]):
    """An item has `streams`, with the item of each that the sample has.

    Args:
        streams: By name, the config of an input, or None to switch it off. Each takes `cache`,
            `draws` and `optional` from here, unless it sets its own.
    """

    streams: Mapping[str, Config | None]
    cache: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.transforms:
            raise ManetError("Each stream has its own transforms: dataset.streams.NAME.transforms.")
        self.inputs = {name: self._build(config) for name, config in self.streams.items() if config}
        if not self.inputs:
            raise ManetError("dataset.streams switches every stream off; keep at least one.")
        self.batch_size = min(each.batch_size for each in self.inputs.values())

    def _build(self, config: Config) -> Input:
        shared = {key: getattr(self, key) for key in ("root", "cache_dir", "draws", "optional")}
        if issubclass(lookup(INPUTS, config.get("type", "")), PixelInput):
            shared["cache"] = self.cache
        return build(INPUTS, shared | dict(config))

    def locate(self, samples: Sequence[Sample]) -> list[Contents | ManetError]:
        found = zip(*(each.locate(samples) for each in self.inputs.values()), strict=True)
        results = [self._combine(dict(zip(self.inputs, row, strict=True))) for row in found]
        usable = [result for result in results if not isinstance(result, ManetError)]
        for name, each in self.inputs.items():
            if usable and not any(name in contents for contents in usable) and not each.optional:
                raise ManetError(
                    f"No row has the stream {name}. {samples[0].origin}: "
                    f"{each.locate(samples[:1])[0]} Mask it with dataset.streams.{name}."
                    f"optional=True, or train with dataset.streams.{name}=None."
                )
        return results

    def _combine(self, found: Mapping[str, Any]) -> Contents | ManetError:
        errors = {name: each for name, each in found.items() if isinstance(each, ManetError)}
        for name, error in errors.items():
            if not isinstance(error, AbsentError if self.inputs[name].optional else LackingError):
                return error
        contents = {name: each for name, each in found.items() if name not in errors}
        return contents if contents else errors[next(iter(errors))]

    def item(self, content: Contents, rng: np.random.Generator | None) -> dict[str, Any]:
        seeds = rng.integers(2**63, size=len(content)).tolist() if rng else [None] * len(content)
        jobs = {
            name: Job(self.inputs[name], content[name], seed)
            for name, seed in zip(content, seeds, strict=True)
        }
        return {"streams": dict.fromkeys(self.inputs) | dict(items_of(jobs))}

    def views(self, content: Contents, rng: np.random.Generator | None) -> Views:
        raise ManetError("A StreamDataset has the views of each stream, and none of its own.")

    def pictures(self, view: np.ndarray, preprocess: Preprocess) -> Sequence[np.ndarray]:
        return []

    def strips(self, item: Mapping[str, Any], preprocess: Any) -> dict[str, Sequence]:
        return {
            f", {name}": self.inputs[name].pictures(own["views"][0], partial(preprocess, name=name))
            for name, own in item["streams"].items()
            if own
        }

    def stream(
        self, samples: Sequence[Sample], trained_fps: float | None
    ) -> Iterator[tuple[int, Contents]]:
        found: dict[int, Contents] = {}
        requests = {}
        for name, each in self.inputs.items():
            if not isinstance(each, PixelInput):
                for i, content in each.stream(samples, trained_fps):
                    found.setdefault(i, {})[name] = content
            elif samples[0].recording.video or not each.optional:
                for i, footage in planned(samples, each.framing, trained_fps).items():
                    requests[i, name] = footage, each.needed(footage, None)
        awaited = Counter(i for i, _ in requests)
        yield from ((i, found.pop(i)) for i in sorted(found.keys() - awaited.keys()))
        for (i, name), footage in load(requests, title=samples[0].name):
            found.setdefault(i, {})[name] = footage
            awaited[i] -= 1
            if not awaited[i]:
                yield i, found.pop(i)

    def prepare_training(
        self, samples: Sequence[Sample], contents: list[Contents], tasks: Mapping[str, Task]
    ) -> list[str]:
        notes = []
        for name, each in self.inputs.items():
            rows = [i for i, content in enumerate(contents) if name in content]
            own = [contents[i][name] for i in rows]
            notes += each.prepare_training([samples[i] for i in rows], own, tasks)
            for i, content in zip(rows, own, strict=True):
                contents[i][name] = content
        return notes

    def describe(self, contents: Sequence[Contents]) -> list[str]:
        lacking = Counter(name for each in contents for name in self.inputs if name not in each)
        return [
            f"{count:,} samples lack {name}, which is masked." for name, count in lacking.items()
        ]

    def fill_cache(self, contents: Sequence[Contents]) -> list[str]:
        count = fill_cache(content for each in contents for content in each.values())
        return [f"{count:,} new tubes cached."] if count else []

    @property
    def default_step(self) -> float | None:
        return next(filter(None, (each.default_step for each in self.inputs.values())), None)
