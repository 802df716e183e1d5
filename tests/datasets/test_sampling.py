"""Samplers, and the transforms that a config names."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import own_dataset, write_video
from torchvision.transforms.v2 import functional

from manet import ManetError
from manet.datasets import samplers
from manet.datasets.dataset import Draw
from manet.datasets.sample import Sample
from manet.evaluation.extra_metrics import MeanClassAccuracy, TopKAccuracy
from manet.recordings.recording import Recording
from manet.registry import TRANSFORMS
from manet.tasks import Task

TASK = Task("act", "single_label", list("abc"))


class Listed(list):
    tasks = {"act": TASK}  # noqa: RUF012
    samples = property(lambda self: self)


def sample(label=None, *sources):
    labels = {} if label is None else {"act": TASK.one_hot(label)}
    return Sample(Recording("a"), labels=labels, sources=sources)


def test_classes_get_equal_shares_and_unlabelled_rows_keep_theirs():
    classes = [0] * 70 + [1] * 15 + [2] * 5 + [None] * 30
    sampler = samplers.BalancedSampler(Listed(map(sample, classes)), seed=0)
    drawn = Counter()
    for epoch in range(20):
        sampler.set_epoch(epoch)
        draws = list(sampler)
        drawn.update(classes[draw.sample] for draw in draws)
        assert len(set(draws)) == 120  # Each repeat of a sample is augmented afresh.
    assert [drawn[c] / 20 for c in (0, 1, 2, None)] == pytest.approx([30] * 4, abs=2)


def test_sources_get_their_shares_and_processes_split_one_draw(monkeypatch):
    data = Listed([sample(0, "BoLD")] * 90 + [sample(0, "BoME")] * 10)

    def draws(rank, processes):
        monkeypatch.setattr(samplers, "get_dist_info", lambda: (rank, processes))
        return list(samplers.SourceSampler(data, dict(BoLD=1, BoME=1), seed=3))

    alone = draws(0, 1)
    assert sum(draw.sample >= 90 for draw in alone) == 50
    assert [draws(rank, 2) for rank in (0, 1)] == [alone[::2], alone[1::2]]
    with pytest.raises(ManetError, match="each of BoLD, BoME"):
        samplers.SourceSampler(data, dict(BoLD=1), seed=0)


@TRANSFORMS.register_module()
class NumpyNoise:
    def __call__(self, clip):
        return clip // 2 + int(np.random.randint(100))  # noqa: NPY002


@pytest.fixture
def still(tmp_path):
    image = np.random.default_rng(0).integers(40, 160, (32, 32, 3), np.uint8)
    write_video(tmp_path / "videos/a.mp4", [image])
    options = dict(frames=dict(length=4), cache=False)
    return lambda split, *transforms: own_dataset(
        tmp_path, "video,happy,sad\na.mp4,1,0", split=split, transforms=transforms, **options
    )


def test_a_torchvision_transform_is_drawn_once_for_a_clip_and_only_in_training(still):
    jitter = dict(type="ColorJitter", brightness=0.5)
    factors = set()
    for epoch in range(5):
        plain, jittered = (still("train", *t)[Draw(0, 0, epoch)]["views"] for t in ([], [jitter]))
        assert (jittered == jittered[:, :1]).all()
        factors.add(factor := (jittered.mean() + 0.5) / plain.mean())
        expected = functional.adjust_brightness(torch.from_numpy(plain).movedim(-1, -3), factor)
        np.testing.assert_allclose(jittered, expected.movedim(-3, -1), atol=1)
    assert np.ptp(list(factors)) > 0.2
    assert (still("val", jitter)[0]["views"] == still("val")[0]["views"]).all()


def test_transforms_nest_and_follow_the_seed_whatever_they_draw_from(still):
    data = still("train", dict(type="RandomApply", p=1.0, transforms=[dict(type="NumpyNoise")]))
    first, again, other = (data[Draw(0, seed)]["views"].mean() for seed in (1, 1, 2))
    assert first == again != other
    with pytest.raises(ManetError, match=r"must return a tensor of torch\.uint8"):
        still("train", dict(type="ToDtype", dtype=torch.float32))[0]


def test_added_accuracies_are_scikit_learns():
    from sklearn.metrics import balanced_accuracy_score, top_k_accuracy_score

    rng = np.random.default_rng(0)
    truth, scores = rng.integers(3, size=50), rng.random((50, 3))
    found = SimpleNamespace(
        tasks=Listed.tasks, samples=[*map(sample, truth)], scores={"act": scores}
    )
    assert TopKAccuracy(k=2)(found) | MeanClassAccuracy()(found) == pytest.approx(
        {
            "act/top2": 100 * top_k_accuracy_score(truth, scores, k=2),
            "act/MeanClassAccuracy": 100 * balanced_accuracy_score(truth, scores.argmax(axis=1)),
        }
    )
