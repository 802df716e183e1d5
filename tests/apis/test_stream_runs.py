"""Models of several streams through the commands: the feature cache, predict and export."""

import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import TINY_DINO, reduced

import manet
from manet.engine.config import load_config
from manet.models.backbones.streams import Stream
from manet.registry import MODELS, build
from manet.synthetic.films import generate

pytest.importorskip("transformers")


def options(name, **changes):
    return reduced(load_config(name)) | {"randomness.seed": 0} | changes


@pytest.fixture(scope="module")
def lamps(tmp_path_factory):
    generate(root := tmp_path_factory.mktemp("lamps") / "data", clips=60, lamps=True)
    return root


@pytest.fixture(scope="module")
def frozen(films):
    """A trained run of frozen streams, and how to run it again."""
    changes = {"train_cfg.max_epochs": 5, "dataset.streams.joints.draws": 0}
    changes["dataset.sources"] = [dict(type=t, soft=True, weighted=True) for t in ("BoLD", "BoME")]
    where = dict(
        data_root=films, cache_dir=films.parent, cfg_options=options("manet_frozen", **changes)
    )
    last = manet.train("manet_frozen", work_dir=films.parent / "run", **where)
    manet.test("manet_frozen", last, **where)
    return last, where


@pytest.fixture
def encoded(monkeypatch):
    calls, encode = [], Stream.encode
    monkeypatch.setattr(Stream, "encode", lambda *args: calls.append(1) or encode(*args))
    return calls


def scores(folder):
    return pd.read_csv(folder / "scores.csv").filter(like="/")


@pytest.mark.parametrize("stream", ["scene", "body"])
def test_a_label_that_shows_in_the_scene_is_learned_only_from_it(stream, lamps, tmp_path):
    changes = {f"dataset.streams.{n}": None for n in {"scene", "body", "head", "joints"} - {stream}}
    changes |= {
        "train_cfg": dict(max_epochs=25, val_interval=25),
        "train_dataloader.batch_size": 16,
    }
    changes |= {"model.tasks.emotion.labels": ["Fear"], "model.bridge_loss": None}
    where = dict(data_root=lamps, work_dir=tmp_path, cfg_options=options("manet_frozen", **changes))
    area = manet.test("manet_frozen", manet.train("manet_frozen", **where), **where)["emotion/mAR"]
    assert area > 90 if stream == "scene" else area < 80


def test_cached_and_uncached_features_give_the_same_scores(frozen, tmp_path, encoded):
    last, where = frozen
    manet.test("manet_frozen", last, work_dir=tmp_path / "warm", **where)
    assert not encoded
    fresh = where | dict(cfg_options=where["cfg_options"] | {"dataset.cache": False})
    manet.test("manet_frozen", last, work_dir=tmp_path / "cold", **fresh)
    assert encoded and scores(tmp_path / "cold").equals(scores(tmp_path / "warm"))


def test_predict_gives_the_scores_of_test(frozen, films, tmp_path):
    last, where = frozen
    whole = where | dict(
        cfg_options=where["cfg_options"] | {"dataset.sources": [dict(type="BoME")]}
    )
    manet.test("manet_frozen", last, work_dir=tmp_path, **whole)
    row = pd.read_csv(tmp_path / "scores.csv").iloc[0]
    joints = np.load((films / "joints" / row.video).with_suffix(".npy"))
    joints[:, 0] -= joints[:, 0].min()
    np.save(tmp_path / "clip.npy", joints)
    video = shutil.copy(films / "videos" / row.video, tmp_path / "clip.mp4")
    found = manet.predict(
        last, video, poses=tmp_path / "clip.npy", person=row.person, out=tmp_path / "out"
    )
    assert found.timeline.filter(like="/").iloc[0].tolist() == pytest.approx(
        row.filter(like="/").tolist(), abs=2e-3
    )
    assert "scene (dinov2)" in (tmp_path / "out/report.html").read_text()


def test_whatever_shapes_the_features_is_in_their_key(films, tmp_path, encoded):
    shutil.copytree(films, root := tmp_path / "data")
    net = build(MODELS, TINY_DINO).net
    net.save_pretrained(tmp_path / "net")
    (tmp_path / "net/preprocessor_config.json").write_text("{}")
    plain = {"model.backbone.streams.body": dict(name=str(tmp_path / "net"), frozen=True)}
    plain |= {f"dataset.streams.{name}": None for name in ("scene", "head", "joints")}

    def computed(**changes):
        encoded.clear()
        changes = options("manet_frozen") | plain | changes
        manet.cache(
            "manet_frozen", data_root=root, cache_dir=tmp_path, splits=["val"], cfg_options=changes
        )
        return len(encoded)

    assert (rows := computed()) > 4
    assert computed(**{"model.heads.lma.type": "AttentionHead", "model.fusion": None}) == 0
    assert computed(**{"dataset.streams.body.crop.size": 24}) == rows
    assert computed(**{"dataset.streams.body.tube.margin": 2}) == rows
    assert computed(**{"model.precision": "bf16"}) == rows
    os.utime(next(root.glob("joints/003/synthetic_15.mp4/*.npy")), (0, 0))
    assert 0 < computed() < rows
    with torch.no_grad():
        net.layernorm.bias += 1e-3
    net.save_pretrained(tmp_path / "net")
    assert computed() == rows


def test_interrupted_features_are_kept_and_written_with_their_keys(films, tmp_path, monkeypatch):
    where = dict(
        data_root=films, cache_dir=tmp_path, splits=["val"], cfg_options=options("manet_frozen")
    )
    calls, encode = [], Stream.encode

    def stop_once(*args):
        calls.append(1)
        if len(calls) == 9:
            raise KeyboardInterrupt
        return encode(*args)

    monkeypatch.setattr(Stream, "encode", stop_once)
    with pytest.raises(KeyboardInterrupt):
        manet.features("manet_frozen", out=tmp_path, **where)
    written = {
        name: np.load(path)
        for name, path in manet.features("manet_frozen", out=tmp_path, **where).items()
    }
    assert len(calls) == 1 + sum(len(arrays["video"]) for arrays in written.values())
    table = pd.read_csv(films / "annotations/val.csv", header=None)
    keys = zip(written["body"]["video"], written["body"]["person"].astype(int), strict=True)
    assert set(keys) >= set(zip(table[0], table[1], strict=True))


def test_features_from_elsewhere_train_and_predict(films, tmp_path):
    tables = [pd.read_csv(films / f"annotations/{s}.csv", header=None) for s in ("train", "val")]
    rows = pd.concat(tables)
    told = pd.DataFrame(dict(video=rows[0], person=rows[1], a=1.0 * (rows[4] > 0.5), b=0.0))
    told.to_csv(tmp_path / "text.csv", index=False)
    changes = {
        "model.backbone.streams.text": dict(type="StoredFeatures", channels=2),
        "dataset.streams.text": dict(type="FeatureDataset", file=str(tmp_path / "text.csv")),
        "model.data_preprocessor.blending": dict(type="MixUp"),
    }
    last = manet.train(
        "manet_joints",
        data_root=films,
        work_dir=tmp_path,
        cfg_options=options("manet_joints", **changes),
    )
    joints = np.load((films / "joints" / rows[0].iloc[0]).with_suffix(".npy"))
    np.save(poses := tmp_path / "clip.npy", joints - np.eye(56)[0] * joints[:, 0].min())
    where = dict(fps=25, person=0)
    with pytest.raises(manet.ManetError, match="--features text=FILE"):
        manet.predict(last, poses, out=tmp_path / "none", **where)
    found = []
    for value in (0, 1):
        (file := tmp_path / f"{value}.csv").write_text(f"video,a,b\nclip.mp4,{value},0\n")
        found.append(manet.predict(last, poses, features=file, out=tmp_path / f"{value}", **where))
    assert found[0].timeline["emotion/Peace"][0] != found[1].timeline["emotion/Peace"][0]


def test_a_lone_frozen_backbone_is_cached_too(films, tmp_path, encoded):
    changes = {
        "model.backbone": dict(TINY_DINO, frozen=True, _delete_=True),
        "train_cfg.max_epochs": 3,
    }
    changes = options("bome/vswin", **changes)
    changes = {
        key: value for key, value in changes.items() if not key.startswith("model.backbone.")
    }
    where = dict(data_root=films, cache_dir=tmp_path, cfg_options=changes)
    manet.cache("bome/vswin", **where)
    assert encoded
    encoded.clear()
    assert manet.test("bome/vswin", manet.train("bome/vswin", work_dir=tmp_path, **where), **where)
    assert not encoded


@pytest.mark.parametrize("name", ["demo", "manet_scene_pose"])
def test_an_export_agrees_at_any_batch_size_and_leaves_no_trace(name, films, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    changes = options(name, val_dataloader=None)
    if name == "demo":
        changes |= {
            "model.backbone.arch.depths": (2, 1, 1),
            "model.backbone.window_size": (2, 3, 3),
        }
    else:
        changes["model.backbone.streams.body.arch.depths"] = (1, 1, 1, 1)
    last = manet.train(name, data_root=films, work_dir=tmp_path, cfg_options=changes)
    session = runtime.InferenceSession(manet.export(last, out=tmp_path / "m.onnx"))
    given = {}
    for node in session.get_inputs():
        dtype = {"tensor(uint8)": np.uint8, "tensor(bool)": bool}.get(node.type, np.float32)
        given[node.name] = (
            np.random.default_rng(0).uniform(1, 255, (5, *node.shape[1:])).astype(dtype)
        )
    inputs = {key: torch.from_numpy(value) for key, value in given.items()}
    if not torch.is_tensor(views := inputs.get("views")):
        views = {
            key: dict(views=inputs[key], weights=torch.eye(5))
            for key in ("body", "scene", "joints")
        }
    expected = manet.load_model(last).test_step({"inputs": views})
    (found,) = session.run(["emotion_scores"], given)
    assert found == pytest.approx(
        np.stack([each["emotion"].detach() for each in expected]), abs=1e-4
    )
    if "joints" in given:
        given["joints"][1], given["joints_present"][1] = np.nan, False
        assert session.run(["emotion_scores"], given)[0][0] == pytest.approx(found[0], abs=1e-5)
    assert json.loads(session.get_modelmeta().custom_metadata_map["labels"])["lma"][2] == "sink"
