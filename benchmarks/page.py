"""How quickly the page answers in Chromium, on large SYNTHETIC studies.

python benchmarks/page.py VIDEO

VIDEO is any footage, and is repeated for three hours.
"""

import shutil
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from footage import repeat_video, write_clip
from playwright.sync_api import expect, sync_playwright
from timing import MANET

from manet.coding.formats import coding_rows, read_coding
from manet.datasets.readers.examples import draw_examples
from manet.io.files import write_csv
from manet.synthetic.interviews import generate_interviews
from manet.synthetic.seated import RATE

SHOWN = """() => document.querySelector("#clock").textContent.includes(":")"""
# Milliseconds from the key until the new bout's clock runs.
NEXT = """async () => {
  const [video, clock] = ["#player video", "#clock"].map((name) => document.querySelector(name));
  const start = performance.now();
  const frame = () => new Promise(requestAnimationFrame);
  const before = clock.textContent;
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "n", bubbles: true }));
  const isLoading = () => !video.hidden && (video.seeking || video.readyState < 3);
  do await frame();
  while (clock.textContent === before || isLoading());
  return performance.now() - start;
}"""


@contextmanager
def served(*arguments: object) -> Iterator[str]:
    command = [sys.executable, *map(str, (MANET, "review", *arguments)), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            yield next(line for line in server.stdout if line.startswith("Open ")).split()[1]
        finally:
            server.kill()


def teach(page: Any) -> float:
    start = time.perf_counter()
    with page.expect_response("**/teach"):
        page.click("#teach")
    with page.expect_response("**/state", timeout=600_000):
        pass
    return time.perf_counter() - start


def time_page(title: str, page: Any, address: str) -> None:
    page.goto("about:blank")
    start = time.perf_counter()
    page.goto(address)
    page.wait_for_function(SHOWN)
    count = page.inner_text("#bout").split()[0]
    page.evaluate(NEXT)
    loaded = time.perf_counter() - start
    expect(page.locator("#lanes")).to_contain_text("movement")
    plotted, waits = time.perf_counter() - start, []
    for _ in range(40):
        waits.append(page.evaluate(NEXT))
        page.wait_for_timeout(500)
    print(
        f"| {title} | {count} bouts | the first plays after {loaded:.2f} s | measures after "
        f"{plotted:.2f} s | next bout in {median(waits):.0f} ms, {max(waits):.0f} at most |",
        flush=True,
    )


def short_recordings(page: Any, folder: Path, count: int) -> None:
    """Minutes of joints, with six examples of each class of the upper body."""
    generate_interviews(
        root := folder / str(count), subjects=count // 10, recordings=10, seconds=60
    )
    rows = [row.at_rate(RATE) for row in read_coding(root / "intervals.csv") if row.part == "upper"]
    examples = draw_examples([r for r in rows if r.label != "background"], lambda r: r.label, 0, 6)
    write_csv(
        root / "out/coding.csv", coding_rows(examples, ("recording", "label", "start", "end"))
    )
    with served(root / "joints", "--fps", RATE, "--out", root / "out") as address:
        page.goto(address)
        print(f"| {count} minutes | teaching {teach(page):.1f} s | again {teach(page):.1f} s |")
        time_page(f"{count} recordings", page, address)
    time_page("their report", page, (root / "out/report.html").as_uri())


def long_recording(page: Any, folder: Path, video: Path) -> None:
    write_clip(video, folder / "minute.mp4", 60 * 25)
    (root := folder / "long").mkdir()
    repeat_video(folder / "minute.mp4", root / "long.mp4", 180)
    table = np.resize(np.load(folder / "60/joints/s01_00.npy"), (180 * 60 * 25, 56))
    table[:, 0], table[:, 2:] = np.arange(len(table)), table[:, 2:] / np.tile((2, 2, 1), 18)
    np.save(root / "long.npy", table)
    bouts = [("long", f"label {i % 8}", 2.16 * i, 2.16 * i + 1.5) for i in range(5000)]
    write_csv(root / "out/coding.csv", [("recording", "label", "start", "end"), *bouts])
    with served(root, "--out", root / "out") as address:
        time_page("3 hours of video", page, address)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    video = parser.parse_args().video
    with sync_playwright() as driver, TemporaryDirectory() as name:
        expect.set_options(timeout=60_000)
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for count in (60, 200):
            short_recordings(page, Path(name), count)
        long_recording(page, Path(name), video)


if __name__ == "__main__":
    main()
