"""Running frozen backbones once over a split, before the first step."""

import hashlib
import json
import time
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import torch
from joblib import cpu_count
from mmengine.config import Config
from torch import nn
from torch.utils.data import DataLoader, IterableDataset, get_worker_info
from tqdm import tqdm

from manet.datasets.batches import stacked
from manet.datasets.dataset import Dataset
from manet.datasets.inputs import pixels
from manet.datasets.inputs.footage import Footage, uncached
from manet.datasets.inputs.frozen import FrozenInput
from manet.datasets.inputs.streams import Job, items_of
from manet.engine.checkpoint import without
from manet.errors import ManetError
from manet.models.precision import uses_bf16
from manet.parallel import bar_interval

SAVE_EVERY = 20.0  # seconds of work
Name = tuple[str, str]  # a stream, and a key in its store


def freeze(streams: Any, names: Collection[str], cfg: Config, model: Any, split: str) -> None:
    """Make these streams of a StreamInput read features from the cache."""
    folder = Path(streams.cache_dir or pixels.default_cache_dir()).expanduser()
    weights_of = cache(_digest)
    for name in names:
        stream, source = model.backbone.streams[name], streams.inputs[name]
        converter = model.data_preprocessor.converters[name]
        settings = [
            without(cfg.model.backbone.streams[name], {"pretrained"}),
            getattr(stream.net, "stored", None),
            stream.preprocessor,
            uses_bf16(model.precision, stream.mean.device),
            weights_of(stream.net),
        ]
        shaping = [json.dumps(settings, sort_keys=True, default=repr), converter]
        shaping += stream.net.modules()
        on_disk = getattr(source, "cache", streams.cache)
        streams.inputs[name] = FrozenInput.of(
            source, shaping, folder if on_disk else None, training=split == "train"
        )


def _digest(net: nn.Module) -> str:
    found = hashlib.sha256()
    for weight in net.state_dict().values():
        found.update(weight.cpu().flatten().contiguous().view(torch.uint8).numpy().data)
    return found.hexdigest()


class _Views(IterableDataset):
    """The items of some jobs, a video at a time. Its pass also cuts that video's missing tubes."""

    def __init__(
        self, jobs: Mapping[object, Mapping[Name, Job]], tubes: Mapping[Any, list[Footage]]
    ) -> None:
        self.jobs, self.tubes = jobs, tubes

    def __iter__(self) -> Iterator[Any]:
        worker = get_worker_info()
        videos = list(self.jobs)[worker.id :: worker.num_workers] if worker else self.jobs
        try:
            for video in videos:
                for name, item in items_of(self.jobs[video], self.tubes.get(video, ())):
                    yield name, stacked([item])
        except ManetError as error:
            yield None, error  # Raised in a worker, it would come with a traceback.


@torch.no_grad()
def compute_features(dataset: Dataset, model: Any) -> list[str]:
    """Add what the stores of the frozen streams lack, and return notes for the log.

    Each view passes on its own, as in `predict`, so its features depend on no other's.
    """
    inputs = getattr(dataset.input, "inputs", {})
    frozen = {name: each for name, each in inputs.items() if isinstance(each, FrozenInput)}
    jobs: dict[object, dict[Name, Job]] = {}
    for sample, contents in zip(dataset.samples, dataset.contents, strict=True):
        for name in frozen:
            for key, job in frozen[name].jobs(contents[name]) if name in contents else ():
                jobs.setdefault(sample.recording.video or sample.recording.joints, {})[
                    name, key
                ] = job
    if not (total := sum(map(len, jobs.values()))):
        return ["The features of the frozen streams are cached already."] if frozen else []

    device = model.backbone.values()[0].mean.device
    workers = min(cpu_count(), 8) if device.type == "cuda" else cpu_count() // 4
    tubes = uncached(content for contents in dataset.contents for content in contents.values())
    views = DataLoader(_Views(jobs, tubes), None, num_workers=min(workers, len(jobs) // 8))
    saved_at, interval = time.monotonic(), bar_interval()
    try:
        for found, batch in tqdm(views, "Features", total, unit="view", mininterval=interval):
            if isinstance(batch, ManetError):
                raise batch
            name, key = found
            batch = model.data_preprocessor({"inputs": {name: batch}})["inputs"][name]
            with model.autocast(device):
                features = model.backbone.streams[name].encode(batch)
            frozen[name].store[key] = features[0].cpu().numpy()
            if time.monotonic() - saved_at >= SAVE_EVERY:
                _save(frozen.values())
                saved_at = time.monotonic()
    finally:
        _save(frozen.values())
    return [f"The features of {total:,} views of {', '.join(frozen)} are computed."]


def _save(inputs: Collection[FrozenInput]) -> None:
    for each in inputs:
        each.store.save()
