"""All that a GPU can tell, in under 8 minutes, with no network and no data: `make gpu-check`.

It runs the CUDA tests, times tools/train.py on SYNTHETIC footage, and races Video Swin against
MMAction2's. Without a GPU it rehearses the same steps at a small size.
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from joblib import cpu_count

from manet.datasets.readers import bold
from manet.io.files import write_csv
from manet.synthetic.ratings import draw_ratings, emotion_weights
from manet.synthetic.scene import Scene, write_scene

HERE = Path(__file__).parent
SECONDS = 470


def write_stand_ins(folder: Path) -> Path:
    """Tables like BoLD's in the folder, and the path of a clip of two figures."""
    rng = np.random.default_rng(0)
    people = [draw_ratings(emotion_weights(rng), rng) for _ in range(2)]
    write_scene(folder, Scene("clip.mp4", 100, 0, people, seed=0))
    for split, name in bold.TABLES.items():
        rows = (
            [
                f"003/{split}{i % 9}.mp4/{i}.mp4",
                0,
                0,
                rng.integers(30, 200),
                *rng.random(26),
                *[1] * 7,
            ]
            for i in range(200)
        )
        write_csv(folder / name, rows)
    return folder / "videos/clip.mp4"


def run(title: str, seconds: float, *command: object) -> bool:
    """Whether a step passed within its time. One that runs over is ended, with its workers."""
    print(f"\n== {title}", flush=True)
    start = time.monotonic()
    path = os.pathsep.join(filter(None, (str(HERE.parent), os.environ.get("PYTHONPATH"))))
    step = subprocess.Popen(
        [sys.executable, *map(str, command)],
        cwd=HERE.parent,
        env=os.environ | {"HF_HUB_OFFLINE": "1", "PYTHONPATH": path},
        start_new_session=True,
    )
    try:
        verdict = "FAILED" if step.wait(seconds) else "passed"
    except subprocess.TimeoutExpired:
        verdict = "OUT OF TIME"
    finally:
        if step.poll() is None:
            os.killpg(step.pid, signal.SIGKILL)
    print(f"== {title}: {verdict} after {time.monotonic() - start:.0f} s", flush=True)
    return verdict == "passed"


def main() -> None:
    end, has_gpu = time.monotonic() + SECONDS, torch.cuda.is_available()
    print(torch.cuda.get_device_name() if has_gpu else "No GPU: a REHEARSAL", torch.__version__)
    if has_gpu:
        tests, runs = "cuda", "--train-rows 96 --batch 4 --rivals bf16"
        race = "--device cuda --precision bf16 --batch 2 8 --repeats 5"
    else:
        tests, runs = "accelerator", "--train-rows 2 --batch 1 --arch tiny --rivals fp32"
        race = "--precision fp32 --arch tiny --frames 2 --size 64 --batch 2 --repeats 1"
    workers = min(cpu_count(), 6)
    passed = [run("Tests", 100, "-m", "pytest", "-q", "-n", workers, "-k", tests)]
    with TemporaryDirectory() as folder:
        data = (folder, write_stand_ins(Path(folder)), "--val-rows", 1, "--no-test")
        passed.append(run("Training", 130, HERE / "runs.py", *data, *runs.split()))
    both = (*race.split(), "--compile", "--side-by-side")
    passed.append(run("Backbone", end - time.monotonic(), HERE / "backbone.py", *both))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
