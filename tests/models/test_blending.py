"""MixUp and CutMix on batches in which some labels are absent."""

import pytest
import torch

from manet.models import CutMix, MixUp, PlainPreprocessor


@pytest.mark.parametrize("kind", [MixUp, CutMix])
def test_labels_mix_as_the_pixels_do_and_none_is_lost_or_invented(kind):
    # Each clip is 1 in a channel of its own, so a channel's mean is that clip's share.
    clips = torch.eye(7)[..., None, None, None].repeat(1, 1, 2, 10, 10)
    emotion, lma = torch.eye(7), torch.eye(7)
    emotion[4:6], lma[:4] = torch.nan, torch.nan
    for _ in range(10):
        mixed, labels = kind(alpha=5)(clips, {"emotion": emotion, "lma": lma})
        shares = mixed.mean(dim=(2, 3, 4))
        for name, before in (("emotion", emotion), ("lma", lma)):
            torch.testing.assert_close(labels[name], shares + 0 * before, equal_nan=True)
        assert not shares[:4, 4:].any() and not shares[4:6, :4].any()
        assert (shares.diag()[:6] < 1).all() and shares[6, 6] == 1
        assert torch.equal(mixed[:, :, 0], mixed[:, :, 1])


def test_only_training_batches_are_blended():
    batch = {"inputs": torch.eye(4), "labels": {"a": torch.eye(4)}}
    preprocessor = PlainPreprocessor(dict(type="MixUp", alpha=5))
    assert torch.equal(preprocessor(batch)["inputs"], torch.eye(4))
    assert preprocessor(batch, training=True)["inputs"].diag().max() < 1
