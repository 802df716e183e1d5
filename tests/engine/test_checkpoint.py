"""The stored format. Version 1 is written out here by hand, and must open in every release."""

import json
import math
import os
from contextlib import suppress

import pytest
import torch

import manet
from manet import ManetError
from manet.engine.checkpoint import Checkpoint
from manet.inference.predictor import Predictor

MODEL = {
    "type": "Recognizer",
    "tasks": {"mood": {"kind": "multi_label", "labels": ["up", "down"]}},
    "backbone": {
        "type": "VideoSwin",
        "arch": {"embed_dims": 4, "depths": [2, 1], "num_heads": [1, 2]},
        "num_stages": 1,
        "window_size": [2, 2, 2],
    },
    "heads": {"mood": {"type": "SwinHead"}},
    "precision": "fp32",
}


def layer(name, outputs, *inputs):
    return {f"{name}.weight": (outputs, *inputs), f"{name}.bias": (outputs,)}


def block(name, dim, heads):
    shapes = {f"{name}.attn.relative_position_bias_table": (27, heads)}
    for part, *shape in [
        ("norm1", dim), ("attn.qkv", 3 * dim, dim), ("attn.proj", dim, dim),
        ("norm2", dim), ("mlp.fc1", 4 * dim, dim), ("mlp.fc2", dim, 4 * dim),
    ]:  # fmt: skip
        shapes |= layer(f"{name}.{part}", *shape)
    return shapes


SHAPES = {
    **layer("backbone.patch_embed.proj", 4, 3, 2, 4, 4),
    **layer("backbone.patch_embed.norm", 4),
    **block("backbone.layers.0.blocks.0", 4, 1),
    **block("backbone.layers.0.blocks.1", 4, 1),
    **layer("backbone.layers.0.downsample.norm", 16),
    "backbone.layers.0.downsample.reduction.weight": (8, 16),
    **block("heads.mood.tail.layers.1.blocks.0", 8, 2),
    **layer("heads.mood.tail.norm", 8),
    **layer("heads.mood.fc", 2, 8),
}
WEIGHTS = {
    key: torch.arange(i, i + math.prod(shape)).sin().view(shape)
    for i, (key, shape) in enumerate(SHAPES.items())
}


def version_1(folder, model=MODEL, version=1):
    preprocessing = {"tube": {"size": 32}, "frames": {"length": 4}, "crop": {"size": 16}}
    content = {
        "format": "manet-checkpoint",
        "version": version,
        "spec": json.dumps({"model": model, "preprocessing": preprocessing, "frame_rate": 25.0}),
        "state_dict": WEIGHTS,
        "progress": {"seed": 0, "epoch": 1, "best": 50.0},
    }
    torch.save(content, folder / "v1.pth")
    return folder / "v1.pth"


def test_version_1_opens_whole(tmp_path):
    model = manet.load_model(version_1(tmp_path))
    torch.testing.assert_close(dict(model.state_dict()), WEIGHTS, rtol=0, atol=0)
    assert model.tasks["mood"].labels == ("up", "down")
    assert not model.training


def test_a_later_version_asks_for_an_upgrade(tmp_path):
    with pytest.raises(ManetError, match="Upgrade manet"):
        manet.load_model(version_1(tmp_path, version=2))


def test_a_stored_config_builds_registered_names_only_and_fetches_nothing(tmp_path):
    backbone = {"type": "os.mkdir", "path": str(tmp_path / "ran")}
    with pytest.raises(ManetError, match=r"os\.mkdir, which is not registered"):
        manet.load_model(version_1(tmp_path, {**MODEL, "backbone": backbone}))
    assert not (tmp_path / "ran").exists()
    backbone = {**MODEL["backbone"], "pretrained": str(tmp_path / "absent.pth")}
    assert manet.load_model(version_1(tmp_path, {**MODEL, "backbone": backbone})).backbone.dim == 4


def test_stored_preprocessing_names_no_package_to_import(tmp_path):
    stored = Checkpoint.read(version_1(tmp_path))
    stored.spec["preprocessing"] |= {"_scope_": "theirs", "frames": {"_scope_": "theirs"}}
    assert "_scope_" not in str(Predictor(stored, torch.device("cpu")).input)


def test_a_pickled_call_is_not_made(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({**torch.load(path := version_1(tmp_path)), "progress": Call()}, path)
    with suppress(ManetError):
        manet.load_model(path)
    assert not (tmp_path / "ran").exists()


def test_other_files_are_refused_by_name(tmp_path):
    path = version_1(tmp_path)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(ManetError, match=r"v1\.pth is damaged"):
        manet.load_model(path)
    torch.save({"format": "manet-checkpoint", "version": 1}, path)
    with pytest.raises(ManetError, match=r"v1\.pth is damaged"):
        manet.load_model(path)
    torch.save({"state_dict": WEIGHTS}, path)
    with pytest.raises(ManetError, match="not a manet checkpoint"):
        manet.load_model(path)
