"""Arrays in, figures out. The file's suffix chooses PNG, PDF or SVG."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import fill
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from manet.errors import ManetError
from manet.io.guard import replacing

FORMATS = (".png", ".pdf", ".svg")
RIGHT, WRONG = "#0b7a3b", "#b3261e"


class Curve(NamedTuple):
    name: str
    recall: np.ndarray
    precision: np.ndarray


class Strip(NamedTuple):
    """Frames in a row, with lines of text beside them."""

    title: str
    frames: Sequence[np.ndarray] | np.ndarray  # (H, W, 3) each
    lines: Sequence[tuple[str, str]]  # text and colour


def level_histogram(path: Path, names: Sequence[str], counts: np.ndarray) -> None:
    """The (elements, levels) numbers of clips."""
    with _figure(path, 12, 4) as figure:
        axes, width = figure.subplots(), 0.85 / counts.shape[1]
        colours = matplotlib.colormaps["viridis_r"](np.linspace(0.1, 0.9, counts.shape[1]))
        for level, column in enumerate(counts.T):
            places = np.arange(len(names)) + (level - (counts.shape[1] - 1) / 2) * width
            bars = axes.bar(places, column, width, color=colours[level], label=f"level {level}")
            axes.bar_label(bars, fontsize=6, rotation=90, padding=2)
        axes.set_xticks(range(len(names)), [fill(name, 12) for name in names])
        axes.set(ylabel="clips", ymargin=0.1)
        figure.legend(loc="outside upper center", ncols=counts.shape[1], frameon=False)


def correlation_matrix(path: Path, names: Sequence[str], values: np.ndarray, bold: int) -> None:
    """The last `bold` names stand out."""
    with _figure(path, 8.5, 7.2) as figure:
        axes = figure.subplots()
        figure.colorbar(axes.imshow(values, "RdBu_r", vmin=-1, vmax=1), label="Pearson's r")
        for (i, j), value in np.ndenumerate(values):
            text, colour = f"{value:z.2f}", "white" if abs(value) > 0.55 else "black"
            axes.text(j, i, "" if np.isnan(value) else text, ha="center", va="center", c=colour)
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
        for label in (*axes.get_xticklabels()[-bold:], *axes.get_yticklabels()[-bold:]):
            label.set_fontweight("bold")


def precision_recall(path: Path, panels: Mapping[str, tuple[float, Sequence[Curve]]]) -> None:
    """A panel for each class, with its chance level and a curve for each run."""
    columns = min(len(panels), 5 if len(panels) <= 10 else 6)
    rows = math.ceil(len(panels) / columns)
    with _figure(path, 3.2 * columns + 0.3, 3.1 * rows + 0.3) as figure:
        for i, (title, (chance, curves)) in enumerate(panels.items()):
            axes = figure.add_subplot(rows, columns, i + 1)
            lines = [axes.step(c.recall, c.precision, where="post", lw=1.2)[0] for c in curves]
            axes.axhline(chance, color="grey", lw=0.8, ls=":")
            axes.set(title=title, xlim=(0, 1), ylim=(0, 1.02))
            axes.legend(lines, [curve.name for curve in curves], fontsize=7, framealpha=0.7)
        figure.supxlabel("recall")
        figure.supylabel("precision")


def frame_strips(path: Path, strips: Sequence[Strip]) -> None:
    width = 1.5 * len(strips[0].frames)
    columns = math.ceil(max(len(strip.lines) for strip in strips) / 9) or 1
    with _figure(path, width + 3.2 * columns, 1.8 * len(strips)) as figure:
        grid = figure.subplots(len(strips), 2, squeeze=False, width_ratios=(width, 3.2 * columns))
        for (picture, text), strip in zip(grid, strips, strict=True):
            picture.imshow(np.hstack(list(strip.frames)))
            for i in range(1, len(strip.frames)):
                picture.axvline(i * len(strip.frames[0]) - 0.5, color="white", lw=1.5)
            picture.set_title(fill(strip.title, round(width * 15)), loc="left", fontsize=8)
            for i, (line, colour) in enumerate(strip.lines):
                place = (i // 9 / columns, 1 - i % 9 / 9)
                text.text(*place, line[:50], color=colour, va="top", fontsize=8, in_layout=False)
            picture.set_axis_off()
            text.set_axis_off()


@contextmanager
def _figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    if path.suffix.lower() not in FORMATS:
        raise ManetError(f"{path} must end in {', '.join(FORMATS)}.")
    # A dollar sign in a label stays one.
    with matplotlib.rc_context({"font.size": 9, "text.parse_math": False}):
        yield (figure := Figure((width, height), dpi=130, layout="constrained"))
        with replacing(path, set_aside=True) as scratch:
            kind = path.suffix[1:].lower()
            quick: dict[str, Any] = {"pil_kwargs": {"compress_level": 2}} if kind == "png" else {}
            figure.savefig(scratch, format=kind, **quick)
