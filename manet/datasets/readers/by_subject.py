"""Recordings that are split by subject, with labels for each whole recording."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from manet.datasets.readers.labels import labelled_tasks, read_labels
from manet.datasets.sample import Reading, Sample
from manet.errors import ManetError, first_few
from manet.io.rows import spelt_alike
from manet.io.tables import read_table
from manet.recordings.finding import RecordingFiles, find_recordings
from manet.recordings.names import recording_name
from manet.recordings.recording import Recording
from manet.registry import READERS
from manet.tasks import Task


@dataclass
class BySubject:
    """One table under the data root. No subject is in two splits.

    Args:
        fps: What the joints' frame numbers count, unless the table has a column for it.
        val: The subjects to score. The others train, apart from those in `held_out`.
        group: The column that names the subject. Without it, each recording is its own.
    """

    splits_are_apart: ClassVar[bool] = True
    table: str
    fps: float | None = None
    val: Sequence[str] = ()
    held_out: Sequence[str] = ()
    group: str = "subject"

    def __post_init__(self) -> None:
        if self.fps is not None and not self.fps > 0:
            raise ManetError("fps must be above 0.")
        self.splits = {
            str(subject).casefold(): split
            for split, subjects in (("test", self.held_out), ("val", self.val))
            for subject in ([subjects] if isinstance(subjects, str | int) else subjects)
        }

    def find_files(self, root: Path) -> dict[str, RecordingFiles]:
        """The recordings under joints/ and videos/, by name."""
        folders = [root / name for name in ("joints", "videos") if (root / name).is_dir()]
        return {files.name: files for files in find_recordings(folders, quiet=True)}

    def split_of(self, subject: str) -> str:
        return self.splits.get(subject.casefold(), "train")

    def require_subjects(
        self, path: Path, rows: Iterable[tuple[tuple[str, str], str, str]]
    ) -> None:
        """Check each row's (recording, person), subject and origin against the others' and ours."""
        subjects: dict[tuple[str, str], str] = {}
        for who, subject, origin in rows:
            if subjects.setdefault(who, subject) != subject:
                raise ManetError(
                    f"{origin}: {who[0]} has the {self.group} {subjects[who]} further up."
                )
        listed = sorted(set(subjects.values()))
        if unknown := sorted(self.splits.keys() - set(map(str.casefold, listed))):
            raise ManetError(
                f"{path} has no {self.group} {first_few(unknown)}, which the config keeps from "
                f"training. It has {first_few(listed, 12)}."
            )


@READERS.register_module()
class Recordings(BySubject):
    """A row for each recording, or each range of one. The test split is those `held_out`."""

    def read(self, root: Path, split: str, tasks: Mapping[str, Task]) -> Reading:
        rows = read_table(root / self.table, ("recording",))
        labelled, found = labelled_tasks(root / self.table, rows[0], tasks), self.find_files(root)
        samples = []
        for row, subject in zip(
            rows, spelt_alike(row.text(self.group) for row in rows), strict=True
        ):
            if self.group in row and not subject:
                raise row.error(f"{self.group} is empty.")
            name = recording_name(row.path("recording"))
            _, video, joints = found.get(name, (name, None, None))
            joints = joints or root / "joints" / f"{name}.npy"
            sample = Sample(
                Recording(name, video, joints, row.fps() or self.fps),
                row.person(),
                row.optional_integer("start_frame") or 0,
                row.optional_integer("end_frame"),
                read_labels(row, labelled),
                row.origin,
                subject or name,
            )
            samples.append(sample)
        self.require_subjects(
            root / self.table, (((s.name, s.person), s.group, s.origin) for s in samples)
        )
        return Reading([sample for sample in samples if self.split_of(sample.group) == split])
