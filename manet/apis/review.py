"""`review`: code, teach and correct in the browser."""

import webbrowser
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Thread
from typing import Any

from manet.errors import ManetError
from manet.inference.pose_maker import PoseMaker
from manet.recordings.finding import RecordingFiles, find_recordings
from manet.recordings.opening import PoseOptions
from manet.reviewing.jobs import Progress
from manet.reviewing.server import serve
from manet.reviewing.session import Session
from manet.reviewing.shelf import Shelved


@dataclass(frozen=True)
class _Commands:
    """They import torch, for which the page does not wait."""

    files: Mapping[str, RecordingFiles]
    inputs: Sequence[str | Path]
    out: Path
    options: PoseOptions
    of_poses: Mapping[str, Any]  # the other arguments that say where poses come from

    def teach(self, coding: Path, model: Path, progress: Progress) -> Any:
        from manet.apis.teach import teach_from
        from manet.datasets.readers.intervals import Intervals

        reader = Intervals(**asdict(self.options))
        return teach_from([coding], self.files, self.out, model, reader, progress=progress)

    def predict(self, model: Path, progress: Progress) -> Any:
        from manet.apis.predict import predict

        given = {**asdict(self.options), **self.of_poses}
        return predict(model, *self.inputs, out=self.out, progress=progress, **given)


def review(
    *inputs: str | Path,
    out: str | Path,
    poses: str | Path | None = None,
    port: int = 0,
    browser: bool = True,
    fps: float | None = None,
    layout: str | None = None,
    size: str | None = None,
    orientation: str = "upright",
    estimator: Sequence[str] = ("balanced",),
    device: str = "cpu",
    cache_dir: str | Path | None = None,
) -> None:
    """Serve the page on this machine until Ctrl+C.

    `out` gets coding.csv with each edit, and with teaching model.pth and what `predict` writes.
    The same call takes up where an earlier one stopped.

    Args:
        inputs: Videos, poses, or folders of those.
        poses: The videos' poses, or their folder. Without them, they are estimated first.
        port: By default, any that is free.
        browser: Open the page, and do not only print its address.
        fps, layout, size, orientation, estimator, device, cache_dir: As for `poses`.
    """
    out, options = Path(out), PoseOptions(fps, layout, size, orientation)
    maker = PoseMaker(out / "poses", options, estimator, device, cache_dir)
    found = find_recordings(inputs, poses, out)
    shelf, failures = maker.for_each(
        found, lambda files: Shelved.of(maker.recording(files)), "processes"
    )
    if not shelf:
        raise ManetError("None of these recordings can be opened.")
    out.mkdir(parents=True, exist_ok=True)
    of_poses = dict(poses=poses, estimator=estimator, device=device, cache_dir=cache_dir)
    files = {name: shelved.files for name, shelved in shelf.items()}
    commands = _Commands(files, inputs, out, options, of_poses)
    notes = [f"{name} cannot be opened: {cause}" for name, cause in failures.items()]

    def on_ready(address: str) -> None:
        print(
            f"Open {address}\nKeep that address to yourself. Ctrl+C stops the server.", flush=True
        )
        if browser:
            Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    with suppress(KeyboardInterrupt):
        serve(Session(out, list(shelf.values()), options, commands, notes), port, on_ready)
