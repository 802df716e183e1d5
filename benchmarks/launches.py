"""What a training step of Video Swin asks of a GPU, COUNTED without one: ours and MMAction2's.

python benchmarks/launches.py [--batch 4]

Both run forward and backward on the meta device, under the casts of CUDA's bf16 autocast and with
its memory-efficient attention. A kernel is an operator that is not a view or an allocation. It
moves the bytes of its inputs and outputs, each distinct element once.
"""

import math
import warnings
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from manet.registry import MODELS

aten = torch.ops.aten
IN_BF16 = {F.linear, F.conv3d, torch.matmul, Tensor.matmul, Tensor.__matmul__}
IN_FP32 = {F.softmax, Tensor.softmax, F.layer_norm}
NO_KERNEL = {aten._unsafe_view, aten.empty, aten.empty_like, aten.new_empty, aten.empty_strided}


class Counts(NamedTuple):
    kernels: int
    moved: float  # GB
    kept: float  # GB, for the backward pass
    shapes: int  # of fused attention, the most in any stage


class AsOnCuda(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.shapes: dict[int, set[tuple[int, ...]]] = {}  # by the stage's number of heads

    def __torch_function__(
        self, func: Callable, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is F.scaled_dot_product_attention:
            q, k, v, bias = args
            self.shapes.setdefault(q.shape[1], set()).add(tuple(q.shape))
            bias = bias.expand(*q.shape[:3], -1)
            return aten._scaled_dot_product_efficient_attention(q, k, v, bias, True, **kwargs)[0]
        # Our norm switches autocast off, and shows that by casting its own weights.
        is_exempt = func is F.layer_norm and kwargs["weight"].dtype == torch.bfloat16
        if func in IN_BF16 | IN_FP32 and not is_exempt:
            dtype = torch.bfloat16 if func in IN_BF16 else torch.float32
            args, kwargs = tree_map_only(Tensor, lambda x: x.to(dtype), (args, kwargs))
        return func(*args, **kwargs)


class Kernels(TorchDispatchMode):
    count = moved = 0

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        tensors = [x for x in tree_leaves((args, kwargs, result)) if torch.is_tensor(x)]
        is_on_device = any(x.is_meta for x in tensors)
        if is_on_device and not func.is_view and func.overloadpacket not in NO_KERNEL:
            self.count += 1
            self.moved += sum(map(_distinct_bytes, tensors))
        return result


def _distinct_bytes(x: Tensor) -> int:
    sides = (side for side, stride in zip(x.shape, x.stride(), strict=True) if stride)
    return math.prod(sides) * x.element_size()


def count(model: nn.Module, shape: Sequence[int]) -> Counts:
    model.to("meta").train()
    clips = torch.empty(shape, device="meta")
    weights = {weight.untyped_storage()._cdata for weight in model.parameters()}
    for _ in range(2):  # The first pass fills both sides' caches.
        model.zero_grad()
        kept: dict[int, torch.UntypedStorage] = {}

        def keep(x: Tensor, kept: dict[int, torch.UntypedStorage] = kept) -> Tensor:
            kept[x.untyped_storage()._cdata] = x.untyped_storage()
            return x

        with Kernels() as kernels:
            with AsOnCuda() as cuda, torch.autograd.graph.saved_tensors_hooks(keep, lambda x: x):
                loss = model(clips).float().mean()
            loss.backward()
    stored = sum(storage.nbytes() for key, storage in kept.items() if key not in weights)
    shapes = max(map(len, cuda.shapes.values()), default=0)
    return Counts(kernels.count, kernels.moved / 1e9, stored / 1e9, shapes)


def both_sides(arch: Any, shape: Sequence[int], drop_path: float = 0.3) -> tuple[Counts, Counts]:
    """MMAction2's, and ours."""
    with warnings.catch_warnings(action="ignore"):
        from mmaction.models.backbones.swin import SwinTransformer3D

    theirs = SwinTransformer3D(arch, pretrained2d=False, drop_path_rate=drop_path)
    ours = MODELS.build(dict(type="VideoSwin", arch=arch, drop_path_rate=drop_path))
    return count(theirs, shape), count(ours, shape)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--arch", default="base")
    for name, default in dict(batch=4, frames=48, size=224).items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    theirs, ours = both_sides(args.arch, (args.batch, 3, args.frames, args.size, args.size))
    print("| | MMAction2 | manet | share |\n|---|---|---|---|")
    for title, a, b in zip(("kernels", "GB moved", "GB kept"), theirs, ours, strict=False):
        print(f"| {title} | {round(a, 1):,} | {round(b, 1):,} | {b / a:.0%} |")
    print(f"| attention shapes in a stage, at most | | {ours.shapes} | |")


if __name__ == "__main__":
    main()
