"""Slow work behind the page, one job at a time."""

import traceback
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread

from manet.errors import ManetError

Progress = Callable[[str], object]


class Jobs:
    """`doing` says what is under way, and `errors` why each kind of job failed at its last try."""

    def __init__(self) -> None:
        self.doing = ""
        self.errors: dict[str, str] = {}
        self.waiting: set[str] = set()
        self.queue: SimpleQueue[tuple[str, Callable[[Progress], object]] | None] = SimpleQueue()
        # Every file is replaced whole, so nothing is lost if the process ends amid a job.
        self.thread = Thread(target=self._work, daemon=True)
        self.thread.start()

    @property
    def is_busy(self) -> bool:
        return bool(self.doing or self.waiting)

    def ask(self, title: str, job: Callable[[Progress], object]) -> None:
        """A job that is waiting already is not added again."""
        if title not in self.waiting:
            self.waiting.add(title)
            self.queue.put((title, job))

    def finish(self, seconds: float) -> None:
        self.queue.put(None)
        self.thread.join(seconds)

    def _work(self) -> None:
        for title, job in iter(self.queue.get, None):
            self.doing = title
            self.waiting.discard(title)
            try:
                job(lambda text: setattr(self, "doing", text))
                self.errors.pop(title, None)
            except (ManetError, OSError) as error:
                self.errors[title] = f"{title} failed. {error}"
            except Exception as error:  # The page must hear of it, and later jobs must run.
                self.errors[title] = f"{title} failed: {error!r}"
                traceback.print_exc()
            self.doing = ""
