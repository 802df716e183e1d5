"""Time and peak memory of Video Swin: ours against MMAction2's, at equal precision.

python benchmarks/backbone.py [--device cuda] [--precision fp32 bf16]

Each measurement has a fresh process, one warm-up pass, and the median of the passes that follow.
A training step is forward, backward and an SGD update.
"""

import resource
import time
import warnings
from argparse import ArgumentParser, Namespace
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median

import torch

from manet.models.precision import has_bf16
from manet.registry import MODELS


def measure(side: str, training: bool, precision: str, args: Namespace) -> tuple[float, float]:
    """Seconds and GB: of the whole process on the CPU, of tensors on CUDA."""
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    # Imported on both sides, so that their processes start at the same size.
    from mmaction.models.backbones.swin import SwinTransformer3D

    if side == "manet":
        model = MODELS.build(dict(type="VideoSwin", arch=args.arch, drop_path_rate=args.drop_path))
    else:
        model = SwinTransformer3D(args.arch, pretrained2d=False, drop_path_rate=args.drop_path)
    model.to(args.device).train(training)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9)
    clips = torch.randn(args.batch, 3, args.frames, args.size, args.size, device=args.device)
    seconds = []
    for _ in range(1 + args.repeats):
        start = time.perf_counter()
        autocast = torch.autocast(args.device, torch.bfloat16, enabled=precision == "bf16")
        with torch.set_grad_enabled(training), autocast:
            loss = model(clips)[:, 0].float().square().mean()
        if training:
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        if clips.is_cuda:
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    resident = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak = torch.cuda.max_memory_allocated() if clips.is_cuda else resident
    return median(seconds[1:]), peak / 1e9


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--precision", nargs="+", choices=("fp32", "bf16"))
    parser.add_argument("--arch", default="base")
    parser.add_argument("--drop-path", type=float, default=0.3, help="default: as in MANet")
    for name, default in dict(batch=1, frames=48, size=224, repeats=3).items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    precisions = args.precision or (["fp32", "bf16"] if has_bf16(args.device) else ["fp32"])

    print(f"Swin {args.arch}, {args.batch}×{args.frames}×{args.size}×{args.size}, {args.device}")
    print("| | MMAction2 | manet | speed | memory |\n|---|---|---|---|---|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for precision in precisions:
            for name, training in (("forward", False), ("training step", True)):
                theirs, ours = (
                    pool.submit(measure, side, training, precision, args).result()
                    for side in ("MMAction2", "manet")
                )
                cells = " | ".join(f"{s:.3g} s, {gb:.1f} GB" for s, gb in (theirs, ours))
                ratios = f"{theirs[0] / ours[0]:.2f}× | {ours[1] / theirs[1]:.0%}"
                print(f"| {name}, {precision} | {cells} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
