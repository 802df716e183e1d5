"""Time and peak memory of Video Swin: ours against MMAction2's, at equal precision.

python benchmarks/backbone.py [--device cuda] [--precision fp32 bf16] [--batch 2 8] [--compile]

Each measurement has a fresh process, one warm-up pass, and the median of the passes that follow.
A training step is forward, backward and an SGD update.
"""

import resource
import timeit
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from itertools import product
from multiprocessing import get_context
from statistics import median
from typing import Any

import torch

from manet.models.precision import has_bf16
from manet.registry import MODELS

SIDES = ("MMAction2", "manet", "manet, compiled")
Cost = tuple[float, float]  # seconds, and GB: of the whole process on the CPU, of tensors on CUDA


def prepare(side: str, training: bool, batch: int, precision: str, args: Namespace) -> Callable:
    """A function that makes one pass, and has made its first."""
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    # Imported on all sides, so that their processes start at the same size.
    from mmaction.models.backbones.swin import SwinTransformer3D

    if side == "MMAction2":
        model = SwinTransformer3D(args.arch, pretrained2d=False, drop_path_rate=args.drop_path)
    else:
        model = MODELS.build(dict(type="VideoSwin", arch=args.arch, drop_path_rate=args.drop_path))
    model.to(args.device).train(training)
    if side.endswith("compiled"):
        model.compile(dynamic=False, fullgraph=True)
    fused = side != "MMAction2" and args.device == "cuda"
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9, fused=fused or None)
    clips = torch.randn(batch, 3, args.frames, args.size, args.size, device=args.device)

    def one_pass() -> None:
        autocast = torch.autocast(args.device, torch.bfloat16, enabled=precision == "bf16")
        with torch.set_grad_enabled(training), autocast:
            loss = model(clips)[:, 0].float().square().mean()
        if training:
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        if clips.is_cuda:
            torch.cuda.synchronize()

    one_pass()
    return one_pass


def measure(case: tuple, args: Namespace, turns: Any = None) -> Cost | None:
    """None if it does not fit. With `turns`, all prepare at once, and then take the GPU in turn."""
    ready, lock = turns or (None, nullcontext())
    try:
        try:
            one_pass = prepare(*case, args)  # type: ignore[call-arg]
        finally:
            torch.cuda.empty_cache()
            if ready:
                ready.wait()
        with lock:
            seconds = median(timeit.repeat(one_pass, repeat=args.repeats, number=1))
            torch.cuda.empty_cache()
    except torch.OutOfMemoryError:
        return None
    resident = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, (torch.cuda.max_memory_allocated() if args.device == "cuda" else resident) / 1e9


def costs(cases: list[tuple], args: Namespace) -> Iterator[Cost | None]:
    """Each in a fresh process. The compiled ones come last."""
    spawn = get_context("spawn")
    together = [case for case in cases if case[0] == SIDES[2] and args.side_by_side]
    for case in (case for case in cases if case not in together):
        with ProcessPoolExecutor(1, spawn) as pool:
            yield pool.submit(measure, case, args).result()
    if together:
        with ProcessPoolExecutor(len(together), spawn) as pool, spawn.Manager() as manager:
            turns = manager.Barrier(len(together)), manager.Lock()
            yield from pool.map(partial(measure, args=args, turns=turns), together)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--precision", nargs="+", choices=("fp32", "bf16"))
    parser.add_argument("--arch", default="base")
    parser.add_argument("--drop-path", type=float, default=0.3, help="default: as in MANet")
    parser.add_argument("--batch", type=int, nargs="+", default=[1])
    parser.add_argument("--compile", action="store_true", help="also time ours compiled")
    parser.add_argument("--side-by-side", action="store_true", help="compile all cases at once")
    for name, default in dict(frames=48, size=224, repeats=3).items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    precisions = args.precision or (["fp32", "bf16"] if has_bf16(args.device) else ["fp32"])
    cases = list(product(SIDES[: 2 + args.compile], (False, True), args.batch, precisions))

    print(f"Swin {args.arch}, {args.frames}×{args.size}×{args.size}, {args.device}")
    print("| | pass | batch | precision | time | memory | speed | share of memory |")
    theirs: dict[tuple, Cost | None] = {}
    for (side, *job), cost in zip(cases, costs(cases, args), strict=True):
        cells = [side, "training step" if job[0] else "forward", *job[1:]]
        cells += [f"{cost[0]:.3g} s", f"{cost[1]:.1f} GB"] if cost else ["out of memory"]
        if cost and (rival := theirs.setdefault(tuple(job), cost if side == SIDES[0] else None)):
            cells += [f"{rival[0] / cost[0]:.2f}×", f"{cost[1] / rival[1]:.0%}"]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
