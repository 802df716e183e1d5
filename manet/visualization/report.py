"""One offline page. Its script builds the page from data, and only ever sets text."""

import json
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from manet.coding.grid import runs
from manet.coding.interval import Coding
from manet.evaluation.timeline import Timeline
from manet.io.files import link_to, write_text


def recording_data(
    name: str,
    seconds: float,
    video: Path | None,
    out: Path,
    timelines: Sequence[Timeline],
    bouts: Coding,
) -> dict[str, Any]:
    """What the page shows of one recording. `out` is the page's folder."""
    people = []
    for timeline in timelines:
        hidden = {
            task: [
                timeline.edges[[a, b]].tolist()
                for a, b, seen in runs(scores.any(axis=1).astype(int))
                if not seen
            ]
            for task, scores in timeline.scores.items()
        }
        rows = [
            (b.part, b.label, b.start, b.end, b.score, b.examples)
            for b in bouts
            if b.person == timeline.person
        ]
        people.append(
            {
                "name": timeline.person,
                "span": np.take(timeline.edges, [0, -1]).tolist(),
                "hidden": hidden,
                "bouts": rows,
            }
        )
    address = link_to(video, out) if video else None
    address = address and quote(address, safe="/:" if address.startswith("file:") else "/")
    return {"name": name, "seconds": seconds, "video": address, "people": people}


def write_report(
    path: Path, recordings: Sequence[object], settings: Mapping[str, object], notes: Sequence[str]
) -> None:
    data = json.dumps({"recordings": recordings, "settings": settings, "notes": notes})
    page = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    # Without a literal "<", no label can close the script that holds the data.
    write_text(path, page.replace("__DATA__", data.replace("<", "\\u003c")))


def read_report(path: Path) -> dict[str, Any]:
    """The data of a page that `write_report` wrote, or of an empty one."""
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    found = re.search(r'\{"recordings": [^<]*', text)
    return (
        json.JSONDecoder().raw_decode(found[0])[0] if found else {"recordings": [], "settings": {}}
    )
