"""Keeping the streams of a config's dataset and of its model in step."""

from mmengine.config import Config

from manet.errors import ManetError, did_you_mean, parameters_of
from manet.registry import MODELS, lookup

ONLY_STREAM = "input"
OF_THE_DATASET = ("root", "sources", "cache", "cache_dir")


def pair_streams(cfg: Config) -> None:
    """A stream that either side switches off is off on both."""
    _make_frozen_backbone_a_stream(cfg)
    inputs = cfg.dataset.get("streams")
    backbones = (cfg.model.get("backbone") or {}).get("streams")
    if inputs is None and backbones is None:
        return
    sides = {"dataset.streams": inputs or {}, "model.backbone.streams": backbones or {}}
    for (here, ours), (there, theirs) in (sides.items(), reversed(sides.items())):
        for name in ours.keys() - theirs.keys():
            if ours[name] or did_you_mean(name, theirs):
                raise ManetError(
                    f"{here}.{name} has no match in {there}.{did_you_mean(name, theirs)}"
                )
    for name in {*(inputs or ()), *(backbones or ())}:
        if not all(side.get(name) for side in sides.values()):
            for side in sides.values():
                side[name] = None


def frozen_streams(cfg: Config) -> list[str]:
    streams = (cfg.model.get("backbone") or {}).get("streams") or {}
    return [name for name, stream in streams.items() if stream and stream.get("frozen")]


def _make_frozen_backbone_a_stream(cfg: Config) -> None:
    """So its features are cached too. A backbone with a `frozen` of its own keeps that."""
    backbone = cfg.model.get("backbone") or {}
    if "frozen" not in backbone or backbone.get("type") == "Streams":
        return
    if {"frozen", "**"} & parameters_of(lookup(MODELS, backbone.get("type", ""))).keys():
        return
    shared = {key: value for key, value in cfg.dataset.items() if key in OF_THE_DATASET}
    own = {key: value for key, value in cfg.dataset.items() if key not in OF_THE_DATASET}
    cfg.dataset = {"type": "StreamDataset", **shared, "streams": {ONLY_STREAM: own}}
    cfg.model.backbone = {"type": "Streams", "streams": {ONLY_STREAM: backbone}}
