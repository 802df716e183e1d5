"""Time and peak memory of whole commands on a SYNTHETIC recording of 6 and of 60 minutes."""

import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from manet.synthetic.interviews import generate_interviews
from manet.synthetic.seated import RATE
from manet.video.codec import h264_writer

SHRINK = 6  # The generated joints are for 1280 × 720.


def write_recording(folder: Path, joints: Path, minutes: int, with_video: bool) -> None:
    """Half a minute of joints over and over, and a small video of a moving gradient."""
    table = np.tile(np.load(joints), (2 * minutes, 1))
    table[:, 0] = np.arange(len(table))
    table[:, 2:] /= np.tile((SHRINK, SHRINK, 1), 18)
    folder.mkdir()
    np.save(folder / "long.npy", table)
    ramp = np.indices((720 // SHRINK, 216, 3), np.uint8)[1]
    if with_video:
        with h264_writer(folder / "long.mp4", 216, 720 // SHRINK, rate=RATE) as write:
            for number in range(len(table)):
                write(ramp + np.uint8(number % 32))


def measure(title: str, *arguments: object) -> None:
    """In a process of its own, start-up included."""
    command, start = (
        [str(Path(sys.executable).with_name("manet")), *map(str, arguments)],
        time.time(),
    )
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(f"{title:<36}{time.time() - start:6.1f} s{usage.ru_maxrss / 1024:7.0f} MB", flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--clip-model", type=Path, help="also time this model of pixels")
    model = parser.parse_args().clip_model
    with TemporaryDirectory() as scratch:
        data, taught = Path(scratch, "data"), Path(scratch, "taught.pth")
        generate_interviews(data, subjects=3, recordings=4)
        rate = ("--fps", RATE)
        measure(
            "teach",
            "teach",
            data / "intervals.csv",
            "--poses",
            data / "joints",
            "--out",
            taught,
            *rate,
        )
        for minutes in (6, 60):
            folder = Path(scratch, str(minutes))
            write_recording(folder, data / "joints/s01_00.npy", minutes, bool(model))
            joints, out = folder / "long.npy", ("--out", folder / "out")
            measure(f"poses, imported, {minutes} min", "poses", joints, *out, *rate)
            measure(f"predict, taught, {minutes} min", "predict", taught, joints, *out, *rate)
            if model:
                measure(f"predict, pixels, {minutes} min", "predict", model, folder, *out)


if __name__ == "__main__":
    main()
