"""VideoSwin against MMAction2 and torchvision, and against attention written out in full."""

import itertools
from contextlib import nullcontext

import pytest
import torch
from helpers import NARROW, error, saved, stirred, swin
from torchvision.models.video import SwinTransformer3d

from manet import ManetError
from manet.models.backbones import swin_layers
from manet.models.backbones.merged_attention import accelerator_path


@pytest.fixture(params=[nullcontext, accelerator_path], ids=["usual", "accelerator"])
def path(request):
    with request.param():
        yield


@pytest.mark.parametrize(
    ("arch", "shape"),
    [
        (NARROW, (1, 3, 32, 224, 224)),  # shifted along all three axes
        (NARROW, (2, 3, 4, 224, 224)),  # shorter than a window
        (NARROW, (1, 3, 19, 230, 250)),  # padded in the patches, windows and mergings
        ("tiny", (1, 3, 2, 224, 224)),
    ],
)
def test_outputs_and_all_gradients_match_mmaction2(arch, shape, device, path, tmp_path):
    reference = pytest.importorskip("mmaction.models.backbones.swin")
    theirs = stirred(reference.SwinTransformer3D(arch, pretrained2d=False, drop_path_rate=0))
    ours = swin(arch, pretrained=saved(theirs.state_dict(), tmp_path))
    clips = torch.randn(shape, device=device, requires_grad=True)
    outputs = [model.to(device)(clips) for model in (ours, theirs)]
    assert error(*outputs) < 1e-4

    direction = torch.randn(outputs[0].shape, device=device)
    gradients = []
    for model, output in zip((ours, theirs), outputs, strict=True):
        inputs = {name.replace("norm3", "norm"): p for name, p in model.named_parameters()}
        inputs["clips"] = clips
        found = torch.autograd.grad(output, list(inputs.values()), direction)
        gradients.append(dict(zip(inputs, found, strict=True)))
    assert gradients[0].keys() == gradients[1].keys()
    for name, gradient in gradients[0].items():
        assert error(gradient, gradients[1][name]) < 1e-4, name


@pytest.mark.parametrize("shape", [(1, 3, 32, 224, 224), (2, 3, 19, 230, 250)])
@torch.no_grad()
def test_outputs_match_torchvision(shape, device, tmp_path):
    theirs = stirred(SwinTransformer3d([2, 4, 4], *NARROW.values(), [8, 7, 7])).eval()
    ours = swin(pretrained=saved(theirs.state_dict(), tmp_path)).to(device)
    clips = torch.randn(shape, device=device)
    theirs.to(device)
    expected = theirs.norm(theirs.features(theirs.patch_embed(clips))).permute(0, 4, 1, 2, 3)
    assert error(ours(clips), expected) < 1e-4


@torch.no_grad()
def test_a_map_smaller_than_the_window_is_biased_by_true_offsets(path):
    layer = stirred(swin_layers.WindowAttention(4, 1, (8, 7, 7), shifted=True))
    x = torch.randn(1, 2, 3, 2, 4)
    table = layer.relative_position_bias_table.view(15, 13, 13)
    points = list(itertools.product(range(2), range(3), range(2)))
    bias = [[table[t - u + 7, y - v + 6, z - w + 6] for u, v, w in points] for t, y, z in points]
    q, k, v = layer.qkv(x.view(12, 4)).chunk(3, dim=1)
    expected = layer.proj((q @ k.T / 2 + torch.tensor(bias)).softmax(1) @ v)
    torch.testing.assert_close(layer(x, lambda x: x).view(12, 4), expected)


def test_checkpointing_stores_less_and_changes_no_gradient():
    clips, gradients, stored = torch.randn(2, 3, 4, 56, 56), [], []

    def count(tensor):
        stored[-1] += tensor.numel()
        return tensor

    for with_cp in (False, True):
        torch.manual_seed(0)
        model = swin(with_cp=with_cp, drop_path_rate=0.5)
        stored.append(0)
        with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
            output = model(clips)
        output[:, 0].sum().backward()
        gradients.append([weight.grad for weight in model.parameters()])
    torch.testing.assert_close(*gradients)
    assert stored[1] < stored[0] / 4


@pytest.mark.parametrize("seed", range(12))
def test_stochastic_depth_equals_masking_each_branch(seed, device):
    block = stirred(swin_layers.SwinBlock(4, 1, (2, 2, 2), True, drop_path=0.4)).to(device)
    x = torch.randn(2, 2, 4, 4, 4, device=device)
    torch.manual_seed(seed)
    ours = block(x)
    torch.manual_seed(seed)
    masks = [x.new_empty(2).bernoulli_(0.6).view(2, 1, 1, 1, 1) / 0.6 for _ in range(2)]
    expected = x + masks[0] * block.attn(x, block.norm1)
    expected = expected + masks[1] * block.mlp(block.norm2(expected))
    torch.testing.assert_close(ours, expected)
    gradients = [torch.autograd.grad(y.sum(), [*block.parameters()]) for y in (ours, expected)]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


def test_three_stages_and_their_tail_make_the_whole_backbone(tmp_path):
    whole = stirred(swin())
    first = swin(num_stages=3, pretrained=saved(whole.state_dict(), tmp_path))
    clips = torch.randn(1, 3, 4, 64, 64)
    assert first(clips).shape == (1, 128, 2, 2, 2)
    torch.testing.assert_close(first.tail(pretrained=True)(first(clips)), whole(clips))


def test_frozen_stages_get_no_gradient():
    model = swin(frozen_stages=2)
    model(torch.randn(1, 3, 2, 32, 32))[:, 0].sum().backward()
    for name, weight in model.named_parameters():
        assert (weight.grad is None) == name.startswith(("patch_embed", "layers.0", "layers.1"))


def test_a_model_first_used_for_inference_still_trains(path):
    model, clips = swin(), torch.randn(1, 3, 6, 44, 44)
    with torch.inference_mode():
        model(clips)
    model(clips)[:, 0].sum().backward()
    assert model.layers[0].blocks[1].attn.relative_position_bias_table.grad.any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(arch="huge"), "arch must be"),
        (dict(num_stages=5), "from 1 to 4"),
        (dict(arch={**NARROW, "num_heads": [3, 2, 2, 4]}), "divides"),
    ],
)
def test_impossible_sizes_are_refused(options, message):
    with pytest.raises(ManetError, match=message):
        swin(**options)
