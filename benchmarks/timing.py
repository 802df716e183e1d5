"""Timing a whole command. `python benchmarks/timing.py ARGUMENTS` is `manet ARGUMENTS`."""

import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import manet
from manet.cli import main

MANET = Path(__file__)


class Cost(NamedTuple):
    seconds: float
    last_line: str


def python(*arguments: object) -> Cost:
    """In a process of its own, start-up included. Its output is shown only if it fails."""
    start, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr[-2000:])
    return Cost(time.perf_counter() - start, ["", *done.stdout.splitlines()][-1])


if __name__ == "__main__":
    getattr(manet, sys.argv[1], None)  # What follows is the time of the Python function alone.
    began = time.perf_counter()
    try:
        sys.exit(main())
    finally:
        # getrusage's peak would count the process that started this one.
        (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        print(f"{time.perf_counter() - began:.1f} s | {int(peak) / 1024:.0f} MB")
