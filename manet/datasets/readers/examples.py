"""Training on fewer examples than there are."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np

from manet.errors import ManetError

Item = TypeVar("Item")


def draw_examples(
    items: Sequence[Item],
    class_of: Callable[[Item], Hashable],
    draw: int,
    count: int | None = None,
    share: float = 1.0,
) -> list[Item]:
    """At most `count`, and at most a `share`, of each class. A draw's smaller sets are nested."""
    if not 0 < share <= 1 or (count is not None and count < 1):
        raise ManetError("dataset.sources: examples must be at least 1, and share within (0, 1].")
    classes: dict[Hashable, list[int]] = {}
    for i in np.random.default_rng(draw).permutation(len(items)):
        classes.setdefault(class_of(items[i]), []).append(i)
    kept, owed = [], 0.0
    for members in classes.values():
        # Halves of a clip are carried to the next class, so that the total is the share too.
        size = max(round(owed := owed + share * len(members)), 1)
        owed -= size
        kept += members[:size][:count]
    return [items[i] for i in sorted(kept)]
