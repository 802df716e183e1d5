"""The largest inputs that are taken. Each is far above what a study brings, and is checked before
the work that it would swamp. docs/data.md states them.
"""

from pathlib import Path

from manet.errors import ManetError

FRAME_SIDE = 8192  # pixels
HOURS, FPS = 24, 1000  # of one recording
PEOPLE_IN_FRAME = 200
TABLE_MB = 256


def require_table_size(path: Path) -> None:
    if (size := path.stat().st_size / 1e6) > TABLE_MB:
        raise ManetError(f"{path} has {size:,.0f} MB, over the limit of {TABLE_MB}. Split it.")
