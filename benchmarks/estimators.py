"""The time that pose estimation takes on 720p video at 25 fps, and where it goes.

python benchmarks/estimators.py VIDEO ESTIMATOR...

VIDEO is any footage of people. The plain loop gives the same frames to the same model on one core.
"""

import io
import time
from argparse import ArgumentParser
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
from footage import write_clip
from joblib import cpu_count

import manet
from manet.pose.estimators.base import estimator_for
from manet.recordings.opening import SAMPLING
from manet.video.playback import Playback
from manet.video.tube_cache import default_cache_dir


def plain_loop(video: Path, model: list[str]) -> float:
    playback = Playback.of(video)
    wanted = set(playback.every(1 / SAMPLING))
    estimator = estimator_for(model)(model, default_cache_dir() / "models")
    start = time.perf_counter()
    with av.open(video) as container:
        for number, frame in enumerate(container.decode(video=0)):
            if number in wanted:
                estimator(frame.to_ndarray(format="rgb24"), playback.times[number])
    estimator.close()
    return time.perf_counter() - start


def time_calls(kind: Any) -> list[float]:
    """The list to which each call of such an estimator adds its seconds from now on."""
    untimed, seconds = kind.__call__, []

    def timed(*arguments: Any) -> Any:
        start, people = time.perf_counter(), untimed(*arguments)
        seconds.append(time.perf_counter() - start)
        return people

    kind.__call__ = timed
    return seconds


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("estimator", nargs="+")
    parser.add_argument("--seconds", type=int, default=80)
    args = parser.parse_args()
    with TemporaryDirectory() as name:
        write_clip(args.video, video := Path(name, "in/a.mp4"), 25 * args.seconds, height=720)
        plain, calls = plain_loop(video, args.estimator), time_calls(estimator_for(args.estimator))
        print(f"A plain loop: {60 * plain / args.seconds:.1f} minutes an hour.")
        for count in (1, 3):
            for copy in range(1, count):
                video.with_stem(str(copy)).hardlink_to(video)
            calls.clear()
            start = time.perf_counter()
            with redirect_stdout(io.StringIO()):
                manet.poses(video.parent, out=Path(name, str(count)), estimator=args.estimator)
            passed = time.perf_counter() - start
            print(
                f"{count} videos: {60 * passed / count / args.seconds:.1f} minutes an hour, "
                f"{plain * count / passed:.2f} times the plain loop's speed, with "
                f"{1 - sum(calls) / passed / cpu_count():.0%} of the cores' time outside the model."
            )


if __name__ == "__main__":
    main()
