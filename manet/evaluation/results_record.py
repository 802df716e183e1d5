"""results.json: what the tables in a folder of results do not say of their model and recordings.

The model has `tasks`, a `step` and a `sha256`. Each of the `recordings` has its `start` and `end`
in seconds, whether that end `is_exact`, by person the spans that the model was `taught` from, and
the `places` and `contents` by which its files are known again. `summarize` adds the places of its
`corrections`, and its `bin`.
"""

import json
from pathlib import Path
from typing import Any

from manet.errors import ManetError

RECORD, FORMAT, VERSION = "results.json", "manet-results", 1


def read_record(folder: Path) -> dict[str, Any]:
    """A folder without one has a record of nothing."""
    record: dict[str, Any] = {"format": FORMAT, "version": VERSION, "recordings": {}}
    if not (path := folder / RECORD).exists():
        return record
    try:
        stored = json.loads(path.read_bytes())
    except ValueError:
        stored = None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise ManetError(f"{path} was edited, or is not ours. Move it.")
    if stored["version"] > VERSION:
        raise ManetError(f"{path} has format version {stored['version']}. Upgrade manet.")
    return record | stored
