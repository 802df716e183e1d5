"""Spreading independent jobs over the machine's cores."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from tqdm import tqdm

WORTH_SHARING = 3.0  # seconds of work, since workers take about one to start
Job = TypeVar("Job")
Result = TypeVar("Result")


def parallel_map(work: Callable[[Job], Result], jobs: Sequence[Job], title: str) -> list[Result]:
    """`[work(job) for job in jobs]` in worker processes, with a progress bar."""
    if not jobs:
        return []
    results = _in_processes(work, jobs)
    return list(tqdm(results, desc=title, total=len(jobs), unit="clip", mininterval=bar_interval()))


def bar_interval() -> float:
    """Seconds between a progress bar's updates. A log file keeps every one."""
    return 0.2 if sys.stderr.isatty() else 30


def in_order(
    work: Callable[[Job], Result], jobs: Sequence[Job], workers: str | None
) -> Iterator[Result]:
    """`map(work, jobs)`. Once it is seen to pay, 'threads' or 'processes' share the rest."""
    start = time.monotonic()
    for done, job in enumerate(jobs):
        left = len(jobs) - done
        expected = left * (time.monotonic() - start) / done if done else 0
        if workers and min(left, cpu_count()) > 1 and expected > WORTH_SHARING:
            share = _in_processes if workers == "processes" else _in_threads
            yield from share(work, jobs[done:])
            return
        yield work(job)


def _in_threads(work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    pool = Parallel(min(len(jobs), cpu_count()), "threading", return_as="generator")
    return pool(map(delayed(work), jobs))


def _in_processes(work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    # Idle workers hold memory, and a caller that is a multiprocessing.Process waits for them.
    with parallel_config("loky", idle_worker_timeout=20):
        pool = Parallel(n_jobs=min(len(jobs), cpu_count()), return_as="generator")
    for result, printed, warned in pool(delayed(_run_in)(Path.cwd(), work, job) for job in jobs):
        print(printed, end="")
        print(warned, end="", file=sys.stderr)
        yield result


def _run_in(folder: Path, work: Callable[[Job], Result], job: Job) -> tuple[Result, str, str]:
    """With what it printed, which a notebook would not show."""
    os.chdir(folder)  # Workers outlive a call, and the caller may have changed folder since.
    with redirect_stdout(StringIO()) as printed, redirect_stderr(StringIO()) as warned:
        return work(job), printed.getvalue(), warned.getvalue()
