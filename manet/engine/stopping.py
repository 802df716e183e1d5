"""On SIGTERM, such as Slurm's at a time limit, training finishes its step, saves and exits."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.distributed as dist
from mmengine.dist import barrier
from mmengine.hooks import Hook
from mmengine.runner import Runner

from manet.engine.launch import PATIENCE
from manet.engine.saving import SaveHook


class StopHook(Hook):
    priority = "LOWEST"

    def __init__(self, save: SaveHook) -> None:
        self.save, self.asked = save, False
        # The processes agree through their CPUs, so that none waits for its GPU.
        self.group: Any = (
            dist.new_group(backend="gloo", timeout=PATIENCE) if dist.is_initialized() else None
        )

    @contextmanager
    def listening(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():  # Only that gets signals.
            yield
            return
        before = signal.signal(signal.SIGTERM, lambda *_: setattr(self, "asked", True))
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, before or signal.SIG_DFL)

    def after_train_iter(self, runner: Runner, batch_idx: int, *_: Any, **__: Any) -> None:
        within = batch_idx + 1 < len(runner.train_dataloader)
        if within and runner.optim_wrapper.should_update() and self._anybody_asked():
            self.save.save_last(runner, runner.iter + 1)
            self._exit(runner)

    def after_train_epoch(self, runner: Runner, *_: Any, **__: Any) -> None:
        if self._anybody_asked():
            self._exit(runner)

    after_val_iter = after_train_epoch  # Validation follows a save, and is repeated on resuming.

    def _anybody_asked(self) -> bool:
        if self.group is None:
            return self.asked
        dist.all_reduce(asked := torch.tensor(int(self.asked)), dist.ReduceOp.MAX, self.group)
        return bool(asked)

    def _exit(self, runner: Runner) -> None:
        runner.logger.info("Stopped by SIGTERM, and saved. Continue with --resume.")
        barrier()
        raise SystemExit(128 + signal.SIGTERM)


def outlast_sigterm(_worker: int) -> None:
    """A scheduler signals every process, and a loader worker's death would end the step.

    So a worker heeds only its parent, which stops it in that way.
    """
    if not hasattr(signal, "sigwaitinfo"):  # macOS and Windows
        return
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})

    def listen() -> None:
        while signal.sigwaitinfo({signal.SIGTERM}).si_pid != os.getppid():
            pass
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
