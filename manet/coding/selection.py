"""What a user says of a coding that holds more than one thing: which tiers, video and coder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from manet.coding.interval import Interval
from manet.errors import ManetError, first_few
from manet.recordings.names import recording_name


@dataclass(frozen=True)
class Selection:
    """`manet.teach` describes the first three."""

    tiers: Sequence[str] = ()
    recording: str | None = None
    coder: str | None = None
    subject_column: str = "subject"

    def of_tiers(self, origin: object, tiers: Sequence[str], evident: Sequence[str]) -> list[str]:
        """The named ones among a file's tiers, or else the `evident` ones, if it has any."""
        chosen = [tier for tier in tiers if tier in self.tiers] if self.tiers else list(evident)
        if tiers and not chosen:
            raise ManetError(
                f"{origin} has the tiers {first_few(tiers, 10)}. Name those to use with --tiers."
            )
        if absent := [tier for tier in self.tiers if tier not in tiers]:
            print(f"{origin} has no annotations on a tier {first_few(absent)}.")
        return chosen

    def of_videos(self, origin: object, videos: Sequence[str]) -> str:
        """The one of several videos, played side by side, that a coding is of."""
        stems = {video: PurePosixPath(recording_name(video)).name for video in videos}
        if len(stems) > 1:
            stems = {video: stems[video] for video in matching(self.recording, stems)}
        if len(stems) != 1:
            listed = first_few([PurePosixPath(recording_name(video)).name for video in videos])
            raise ManetError(
                f"{origin} is linked to the videos {listed}. Say with --recording which of them "
                "shows the coded person."
            )
        return next(iter(stems))

    def of_intervals(self, origin: object, coding: list[Interval]) -> list[Interval]:
        for field, wanted in (("recording", self.recording), ("coder", self.coder)):
            if wanted and coding:
                names = {getattr(row, field): getattr(row, field) for row in coding}
                if not (kept := matching(wanted, names)):
                    raise ManetError(
                        f"{origin} has no {field} '{wanted}'. It has {first_few([*names], 10)}."
                    )
                coding = [row for row in coding if getattr(row, field) in kept]
        return coding


def matching(wanted: str | None, names: Mapping[str, str]) -> set[str]:
    """The keys whose name is the wanted one, or else holds it, in any letter case."""
    if not wanted:
        return set()
    wanted = recording_name(wanted).casefold()
    exact = {key for key, name in names.items() if f"/{name.casefold()}".endswith(f"/{wanted}")}
    return exact or {key for key, name in names.items() if wanted in name.casefold()}
