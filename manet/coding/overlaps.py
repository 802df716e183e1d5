"""Which behaviours a coding shows at the same time."""

from collections.abc import Iterable, Iterator, Sequence

from manet.coding.interval import Coding, Interval


def share_in_common(first: Interval, second: Interval) -> float:
    """Of the shorter of two intervals."""
    common = min(first.end, second.end) - max(first.start, second.start)
    return common / max(min(first.end - first.start, second.end - second.start), 1e-3)


def overlapping(coding: Coding) -> Iterator[tuple[Interval, Interval]]:
    """One person's pairs of intervals that share more than a coder's slip at a boundary."""
    under_way: list[Interval] = []
    for row in sorted(coding, key=lambda row: row.start):
        under_way = [earlier for earlier in under_way if earlier.end > row.start]
        yield from ((e, row) for e in under_way if share_in_common(e, row) >= 0.4)
        under_way.append(row)


def layers_of(labels: Sequence[str], codings: Iterable[Coding]) -> list[list[str]]:
    """Few sets of labels, such that no person's coding has two of one set at the same time."""
    together = {frozenset((a.label, b.label)) for rows in codings for a, b in overlapping(rows)}
    layers: list[list[str]] = []
    for label in labels:
        apart = (own for own in layers if all({label, other} not in together for other in own))
        if (layer := next(apart, None)) is None:
            layers.append(layer := [])
        layer.append(label)
    return layers
