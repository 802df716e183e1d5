"""Spreading independent jobs over the machine's cores."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from tqdm import tqdm

Job = TypeVar("Job")
Result = TypeVar("Result")


def parallel_map(work: Callable[[Job], Result], jobs: Sequence[Job], title: str) -> list[Result]:
    """`[work(job) for job in jobs]` in worker processes, with a progress bar."""
    if not jobs:
        return []
    # Idle workers hold memory, and a caller that is a multiprocessing.Process waits for them.
    with parallel_config("loky", idle_worker_timeout=20):
        pool = Parallel(n_jobs=min(len(jobs), cpu_count()), return_as="generator")
    results = pool(delayed(_run_in)(Path.cwd(), work, job) for job in jobs)
    interval = 0.2 if sys.stderr.isatty() else 30  # A log file keeps every update.
    return list(tqdm(results, desc=title, total=len(jobs), unit="clip", mininterval=interval))


def _run_in(folder: Path, work: Callable[[Job], Result], job: Job) -> Result:
    # Workers outlive a call, and the caller may have changed folder since they started.
    os.chdir(folder)
    return work(job)
