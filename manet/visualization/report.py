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
from manet.coding.interval import Coding, Interval
from manet.evaluation.timeline import Timeline
from manet.io.files import link_to, write_text
from manet.visualization.detail import detail_link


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
        rows = bout_rows([bout for bout in bouts if bout.person == timeline.person])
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
    return {
        "name": name,
        "seconds": seconds,
        "video": address,
        "detail": detail_link(name),
        "people": people,
    }


def bout_rows(bouts: Coding) -> list[list[Any]]:
    return [[b.part, b.label, b.start, b.end, b.score, b.examples, b.is_checked] for b in bouts]


def bouts_on(page: Mapping[str, Any], corrected: bool = False) -> list[Interval]:
    """A person has the model's `bouts`, and may have `corrected` ones too."""
    return [
        Interval(
            page["name"],
            person["name"],
            label,
            start,
            end,
            part,
            score,
            examples,
            is_checked=any(checked),
        )
        for person in page["people"]
        for part, label, start, end, score, examples, *checked in person.get(
            "corrected" if corrected else "bouts", person["bouts"]
        )
    ]


def write_report(
    path: Path, recordings: Sequence[object], settings: Mapping[str, object], notes: Sequence[str]
) -> None:
    write_text(path, page_with({"recordings": recordings, "settings": settings, "notes": notes}))


def page_with(data: Mapping[str, Any]) -> str:
    """The whole page as one file. A browser would not import modules that lie beside a file."""
    folder = files(__package__) / "page"
    modules = {
        file.name: "data:text/javascript," + quote(file.read_text("utf-8").replace('"./', '"'))
        for file in sorted(folder.iterdir(), key=lambda file: file.name)
        if file.name.endswith(".js")
    }
    page = (folder / "page.html").read_text("utf-8")
    page = page.replace("__STYLE__", (folder / "page.css").read_text("utf-8"))
    page = page.replace("__MODULES__", json.dumps({"imports": modules}))
    # Without a literal "<", no label can close the script that holds the data.
    return page.replace("__DATA__", json.dumps(data).replace("<", "\\u003c"))


def read_report(path: Path) -> dict[str, Any]:
    """The data of a page that `write_report` wrote, or of an empty one."""
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    found = re.search(r'\{"recordings": [^<]*', text)
    return (
        json.JSONDecoder().raw_decode(found[0])[0] if found else {"recordings": [], "settings": {}}
    )
