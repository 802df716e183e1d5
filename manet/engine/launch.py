"""Devices and processes: joining a torchrun or Slurm job, and taking turns within it."""

import atexit
import os
import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar

import torch
import torch.distributed as dist
from mmengine.config import Config
from mmengine.dist import broadcast_object_list

from manet.errors import ManetError

Result = TypeVar("Result")
LAUNCHERS = ("none", "pytorch", "slurm")
PATIENCE = timedelta(days=7)


class Place(NamedTuple):
    launcher: str
    device: torch.device


@contextmanager
def launched(cfg: Config, launcher: str | None, device: str | None) -> Iterator[Place]:
    """Join the other processes, if there are any, and yield where this one runs.

    The process group is made here, before mmengine's Runner would: its launchers insist on a GPU,
    and the data has to be prepared in turns before there is a Runner.
    """
    launcher = _launcher(launcher)
    if launcher == "none":
        yield Place(launcher, choose_device(device))
        return
    if launcher == "slurm":
        _read_slurm()
    if "LOCAL_RANK" not in os.environ:
        raise ManetError("--launcher pytorch needs torchrun: torchrun --nproc-per-node N ...")
    chosen = choose_device(device, int(os.environ["LOCAL_RANK"]))
    if not dist.is_initialized():  # Later calls share it: a launcher's address serves only one.
        options = cfg.get("env_cfg", {}).get("dist_cfg", {})
        dist.init_process_group(
            "gloo" if chosen.type == "cpu" else options.get("backend", "nccl"),
            timeout=timedelta(seconds=options.get("timeout", 1800)),
        )
        atexit.register(_leave)
    yield Place(launcher, chosen)
    dist.barrier()  # Nobody goes on before rank 0 has written its files.


def in_turns(work: Callable[[], Result]) -> Result:
    """Do slow, cached work on rank 0, then on one rank of every other node, then on the rest.

    Waiting has no practical time limit, and an error that the user can mend reaches every rank.
    """
    if not dist.is_initialized():
        return work()
    group: Any = dist.new_group(backend="gloo", timeout=PATIENCE)
    hosts: list[Any] = [None] * dist.get_world_size()
    dist.all_gather_object(hosts, socket.gethostname(), group)
    rank = dist.get_rank()
    own_turn = 0 if rank == 0 else 1 if hosts.index(hosts[rank]) == rank else 2
    for turn in range(3):
        errors: list[Any] = [None] * len(hosts)
        error = None
        if turn == own_turn:
            try:
                result = work()
            except ManetError as raised:
                error = raised
        dist.all_gather_object(errors, error, group)
        if any(errors):
            raise next(filter(None, errors))
    return result


def from_rank_0(value: Result) -> Result:
    broadcast_object_list(holder := [value])
    return holder[0]


def _leave() -> None:
    if dist.is_initialized():
        dist.destroy_process_group()


def _launcher(given: str | None) -> str:
    if given not in (None, *LAUNCHERS):
        raise ManetError(f"--launcher must be one of {', '.join(LAUNCHERS)}, not {given}.")
    if given is None and "LOCAL_RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1:
        return "pytorch"
    if given is None and int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1:
        raise ManetError(
            "srun started several tasks. Pass --launcher slurm to make them one run, or "
            "--launcher none and a --work-dir each to keep them apart."
        )
    return given or "none"


def _read_slurm() -> None:
    """Set the variables that torchrun would."""
    env = os.environ
    if "SLURM_STEP_NODELIST" not in env:
        raise ManetError("--launcher slurm needs srun: srun python tools/train.py ...")
    env.update(
        RANK=env["SLURM_PROCID"],
        # Slurm can show each task only its own GPU, and mmengine takes this for that GPU's index.
        LOCAL_RANK="0" if torch.cuda.device_count() == 1 else env["SLURM_LOCALID"],
        WORLD_SIZE=env["SLURM_STEP_NUM_TASKS"],
    )
    if "MASTER_ADDR" not in env:
        command = ["scontrol", "show", "hostnames", env["SLURM_STEP_NODELIST"]]
        env["MASTER_ADDR"] = subprocess.check_output(command, text=True).split()[0]
    # Jobs and steps that share a node must not share a port.
    step = int(env["SLURM_JOB_ID"]) * 97 + int(env["SLURM_STEP_ID"])
    env.setdefault("MASTER_PORT", str(20_000 + step % 10_000))


def choose_device(name: str | None, local_rank: int | None = None) -> torch.device:
    """CUDA where there is one, else the CPU. Each of a node's processes takes its own GPU."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
    except RuntimeError:
        device = torch.device("meta")
    if device.type not in ("cpu", "cuda"):
        raise ManetError(f"--device must be cpu, cuda or cuda:N, not {name}.")
    if device.type == "cpu":
        return device
    if device.index is not None and local_rank is not None:
        raise ManetError("With a launcher, choose GPUs by CUDA_VISIBLE_DEVICES, not by --device.")
    count = torch.cuda.device_count()
    index = device.index or local_rank or 0
    if index >= count:
        raise ManetError(f"There is no cuda:{index}: PyTorch sees {count} GPUs.")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)
