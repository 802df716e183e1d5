"""What keeps a GPU busy: few kernels, no waiting within a step, and whole compiled graphs."""

import sys
from pathlib import Path

import pytest
import torch
from helpers import NARROW, error, reduced, stirred, swin
from mmengine.hooks import Hook
from torch.utils._python_dispatch import TorchDispatchMode

import manet
from manet.engine.compiling import compile_features
from manet.engine.config import load_config
from manet.models.backbones.merged_attention import accelerator_path
from manet.models.backbones.swin_layers import SwinBlock
from manet.registry import HOOKS, MODELS, build

WAITS = ("_local_scalar_dense", "nonzero", "index", "index_put", "index_put_", "lift_fresh")


class Waits(TorchDispatchMode):
    """On a GPU, each of these operators would wait for it, or copy from the host."""

    found = []  # noqa: RUF012

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func.overloadpacket.__name__ in WAITS:
            self.found.append(str(func))
        return func(*args, **kwargs or {})


@HOOKS.register_module()
class WatchSecondStep(Hook):
    priority = "LOWEST"

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        if batch_idx == 1:
            on_gpu = runner.device.type == "cuda"
            torch.cuda.set_sync_debug_mode("error") if on_gpu else Waits().__enter__()

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        if batch_idx == 1:
            Waits.found.append("watched")
            on_gpu = runner.device.type == "cuda"
            torch.cuda.set_sync_debug_mode(
                0
            ) if on_gpu else torch.utils._python_dispatch._pop_mode()


def test_a_step_of_manet_never_waits_for_the_accelerator(films, tmp_path, device):
    options = reduced(load_config("manet_bold_bome")) | {"val_dataloader": None}
    options |= {"custom_hooks": [dict(type="WatchSecondStep")], "train_dataloader.batch_size": 8}
    Waits.found.clear()
    with accelerator_path():
        manet.train(
            "manet_bold_bome",
            data_root=films,
            work_dir=tmp_path,
            cfg_options=options,
            device=device,
        )
    assert Waits.found == ["watched"]
    logged = next(tmp_path.glob("*/vis_data/scalars.json")).read_text()
    assert all(f'"{name}": ' in logged for name in ("loss_bridge", "loss_lma", "grad_norm"))


def test_the_accelerator_path_asks_less_of_a_gpu_than_mmaction2(monkeypatch):
    pytest.importorskip("mmaction")
    monkeypatch.setattr(sys, "path", [str(Path(__file__).parents[2] / "benchmarks"), *sys.path])
    from launches import both_sides

    arch = dict(embed_dims=32, depths=[2, 2, 2, 2], num_heads=[1, 2, 4, 8])
    theirs, ours = both_sides(arch, (4, 3, 48, 224, 224))
    assert ours.kernels <= theirs.kernels and ours.shapes == 2
    assert ours.moved <= 0.35 * theirs.moved and ours.kept <= 0.4 * theirs.kept


@pytest.mark.parametrize("forced", [False, True])
def test_a_block_compiles_as_one_graph_with_the_same_gradients(forced, device, monkeypatch):
    monkeypatch.setattr("manet.models.backbones.merged_attention._is_forced", forced)
    block = stirred(SwinBlock(8, 2, (2, 3, 3), shifted=True, drop_path=0)).to(device)
    x = torch.randn(2, 4, 5, 6, 8, device=device, requires_grad=True)
    compiled = torch.compile(block, fullgraph=True, backend="inductor" if forced else "aot_eager")
    found = [
        torch.autograd.grad(f(x).square().sum(), [x, *block.parameters()])
        for f in (compiled, block)
    ]
    assert max(map(error, *found)) < 1e-4


@pytest.mark.parametrize("forced", [False, True])
@torch.no_grad()
def test_one_graph_serves_any_number_of_test_views(forced, monkeypatch):
    monkeypatch.setattr("manet.models.backbones.merged_attention._is_forced", forced)
    model, graphs = build(MODELS, load_config("demo").model).eval(), []
    eager = model.features
    compile_features(model, dict(backend=lambda graph, _: graphs.append(graph) or graph))
    for count in (3, 1, 2, 8):
        views = torch.randn(count, 3, 8, 32, 32)
        assert error(model.features(views)["lma"], eager(views)["lma"]) < 2e-2
    assert len(graphs) == 1


@torch.no_grad()
def test_tracing_leaves_nothing_in_the_layouts():
    model, clips = swin({**NARROW, "depths": [2, 1, 1, 1]}).eval(), torch.randn(1, 3, 2, 36, 36)
    traced = torch.jit.trace(model, clips, check_trace=False)
    exported = torch.export.export(model, (clips,)).module()
    with accelerator_path():
        merged = model(clips)
    assert (
        max(error(found, model(clips)) for found in (traced(clips), exported(clips), merged)) < 1e-5
    )
