"""`measure`: from recordings to movement, posture and synchrony, with nothing to train."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from manet.coding.formats import read_coding
from manet.coding.interval import NO_CLASS, Coding
from manet.coding.matching import by_person, by_recording
from manet.coding.selection import Selection
from manet.errors import ManetError
from manet.inference.pose_maker import PoseMaker
from manet.io.files import table_rows, write_csv
from manet.io.guard import replacing, require_replaceable
from manet.io.rows import plain
from manet.measures.registered import all_measures
from manet.measures.tables import Layout, Rows
from manet.recordings.finding import RecordingFiles, find_recordings
from manet.recordings.opening import PoseOptions
from manet.recordings.recording import Recording
from manet.registry import load_plugins

TABLES = ("measures.csv", "pairs.csv", "dictionary.csv")
SHORTEST_BIN = 0.1  # seconds


@dataclass(frozen=True)
class Measured:
    measures: pd.DataFrame
    pairs: pd.DataFrame
    failures: dict[str, str]


def measure(
    *inputs: str | Path,
    out: str | Path,
    poses: str | Path | None = None,
    bin: float | None = None,
    bouts: str | Path | None = None,
    tiers: Sequence[str] = (),
    recording: str | None = None,
    coder: str | None = None,
    plugins: Sequence[str | Path] = (),
    fps: float | None = None,
    layout: str | None = None,
    size: str | None = None,
    orientation: str = "upright",
    estimator: Sequence[str] = ("balanced",),
    device: str = "cpu",
    cache_dir: str | Path | None = None,
) -> Measured:
    """Measure each person and each pair, and return the tables.

    Writes measures.csv, pairs.csv and dictionary.csv to `out`, in place of an earlier call's.

    Args:
        inputs: Videos, poses, or folders of those.
        poses: The videos' poses, or their folder. Without them, they are estimated.
        bin: Seconds in a row. By default a row is the whole recording.
        bouts: A coding, or a folder that `predict` wrote. Then there is a row for each bout.
        tiers, recording, coder: For that coding, as for `teach`.
        plugins: Python files that register measures or estimators of your own.
        fps, layout, size, orientation, estimator, device, cache_dir: As for `poses`.
    """
    if bin is not None and not SHORTEST_BIN <= bin < float("inf"):
        raise ManetError(f"--bin must be at least {SHORTEST_BIN} seconds.")
    load_plugins(plugins)
    out, table = Path(out), Layout(all_measures(), bin, by_bout=bouts is not None)
    require_replaceable(out / name for name in TABLES)
    recordings = find_recordings(inputs, poses, out)
    coded = (
        _bouts_by_recording(Path(bouts), Selection(tiers, recording, coder), recordings)
        if bouts
        else {}
    )
    recordings = [files for files in recordings if not bouts or files.name in coded]
    maker = PoseMaker(
        out / "poses", PoseOptions(fps, layout, size, orientation), estimator, device, cache_dir
    )

    def rows_of(files: RecordingFiles) -> tuple[Rows, Rows]:
        opened = maker.recording(files)
        if not opened.people:
            print(f"Nobody is in {files.name}, so it has no rows.")
        return table.rows(opened, _bouts_by_person(opened, coded.get(files.name, [])))

    done, failures = maker.for_each(recordings, rows_of, "processes")
    people, pairs = (
        pd.DataFrame(
            [row for rows in done.values() for row in rows[i]], columns=table.header(i == 1)
        )
        for i in (0, 1)
    )
    if done:
        contents = table_rows(people), table_rows(pairs), table.dictionary()
        for name, rows in zip(TABLES, contents, strict=True):
            with replacing(out / name) as scratch:
                write_csv(scratch, rows)
        print(f"Wrote {len(people):,} rows of people and {len(pairs):,} of pairs to {out}.")
    return Measured(people, pairs, failures)


def _bouts_by_recording(
    path: Path, selection: Selection, recordings: Sequence[RecordingFiles]
) -> dict[str, list]:
    path = path / "bouts.csv" if (path / "timeline.csv").exists() else path
    coding = [row for row in read_coding(path, selection) if plain(row.label) not in NO_CLASS]
    coded = by_recording(coding, [files.name for files in recordings], None)
    if not coded:
        raise ManetError(f"{path} has no bouts in these recordings.")
    if others := len(coding) - sum(map(len, coded.values())):
        print(f"{others:,} bouts in {path} are of other recordings.")
    return coded


def _bouts_by_person(recording: Recording, coding: Coding) -> dict[str, list]:
    timed = [row.in_seconds(recording.seconds) for row in coding]
    for row in timed:
        row.require_within(recording.playback.times[-1], is_exact=bool(recording.video))
    return by_person(timed, [*recording.people], recording.names) if timed else {}
