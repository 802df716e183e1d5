"""Recordings in joints/ and videos/, split by subject, with labels for each whole recording."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from manet.datasets.readers.labels import labelled_tasks, read_labels
from manet.datasets.sample import Reading, Sample
from manet.errors import ManetError, first_few
from manet.io.files import on_disk
from manet.io.tables import Row, read_table, spelt_alike
from manet.registry import READERS
from manet.tasks import Task

VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".webm", ".m4v", ".mpg", ".mts")
Who = tuple[str, int | None]  # a recording, and a person in it


class BySubject:
    """One table under the data root. No subject is in two splits.

    Args:
        fps: What the joints' frame numbers count, unless the table has a column for it.
        val: The subjects to score. The others train, apart from those in `held_out`.
        group: The column that names the subject. Without it, each recording is its own.
    """

    def __init__(
        self,
        table: str,
        fps: float,
        val: Sequence[str] = (),
        held_out: Sequence[str] = (),
        group: str = "subject",
    ) -> None:
        if not fps > 0:
            raise ManetError("dataset.sources: fps must be above 0.")
        self.table, self.fps, self.group = table, fps, group
        self.val, self.held_out = (
            {str(name).casefold() for name in ([names] if isinstance(names, str | int) else names)}
            for names in (val, held_out)
        )

    def people(self, root: Path, rows: list[Row]) -> dict[Who, Sample]:
        """Each person in each recording that the rows name, without labels."""
        found: dict[Who, Sample] = {}
        for row, subject in zip(rows, spelt_alike(rows, self.group), strict=True):
            name, person = who = who_of(row)
            if self.group in row and not subject:
                raise row.error(f"{self.group} is empty.")
            group, fps = subject or name, row.fps() or self.fps
            if who not in found:
                found[who] = replace(
                    self.recording(root, name, row.origin, group, fps), person=person
                )
            elif (found[who].group, found[who].rate) != (group, fps):
                raise row.error(
                    f"{name} has the {self.group} {found[who].group} and "
                    f"{found[who].rate:g} fps further up."
                )
        groups = sorted({sample.group for sample in found.values()})
        if unknown := sorted((self.val | self.held_out) - set(map(str.casefold, groups))):
            raise ManetError(
                f"{root / self.table} has no {self.group} {first_few(unknown)}, which the config "
                f"keeps from training. It has {first_few(groups, 12)}."
            )
        return found

    def recording(self, root: Path, name: str, origin: str, group: str, fps: float) -> Sample:
        videos = [on_disk(root / "videos" / f"{name}{suffix}") for suffix in VIDEO_SUFFIXES]
        video = next(filter(Path.is_file, videos), videos[0])
        return Sample(
            name, video, origin, group, {}, on_disk(root / "joints" / f"{name}.npy"), rate=fps
        )

    def split_of(self, sample: Sample) -> str:
        if sample.group.casefold() in self.val:
            return "val"
        return "test" if sample.group.casefold() in self.held_out else "train"


@READERS.register_module()
class Recordings(BySubject):
    """A row for each recording, or each range of one. The test split is those `held_out`."""

    def read(self, root: Path, split: str, tasks: Mapping[str, Task]) -> Reading:
        rows = read_table(root / self.table, ("recording",))
        found = labelled_tasks(root / self.table, rows[0], tasks)
        people = self.people(root, rows)
        samples = [
            replace(
                people[who_of(row)],
                origin=row.origin,
                labels=read_labels(row, found),
                start=row.optional_integer("start_frame") or 0,
                end=row.optional_integer("end_frame"),
            )
            for row in rows
        ]
        return Reading([sample for sample in samples if self.split_of(sample) == split])


def who_of(row: Row) -> Who:
    """The recording's name under joints/ and videos/ is the same with a suffix or without."""
    name = Path(row.path("recording"))
    has_suffix = name.suffix.lower() in (".npy", *VIDEO_SUFFIXES)
    return (name.with_suffix("") if has_suffix else name).as_posix(), row.optional_integer("person")
