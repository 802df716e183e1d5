"""A model's bouts, with what a person has decided about them."""

from bisect import bisect_left

from manet.coding.interval import NO_CLASS, Coding, Interval
from manet.coding.overlaps import overlapping
from manet.io.rows import plain

SHORTEST_REST = 1.0  # seconds


def with_decisions(bouts: Coding, decided: Coding) -> list[Interval]:
    """One person's bouts. What was decided stands, and a model's bout gives way to it.

    A bout gives way to a decision about its own label, and to another label of its part that was
    never coded together with it. Where most of it is untouched, those stretches remain.
    """
    confirmed = [row for row in decided if not row.is_rejected]
    together = {frozenset((plain(a.label), plain(b.label))) for a, b in overlapping(confirmed)}
    ordered = sorted(decided, key=lambda row: row.start)
    starts, longest = (
        [row.start for row in ordered],
        max((r.end - r.start for r in ordered), default=0),
    )

    def overrules(row: Interval, bout: Interval) -> bool:
        if plain(row.label) == plain(bout.label):
            return True
        is_rival = not row.is_rejected and plain(row.part) in ("", plain(bout.part))
        return is_rival and {plain(row.label), plain(bout.label)} not in together

    kept = [row._replace(is_checked=True) for row in confirmed if plain(row.label) not in NO_CLASS]
    for bout in bouts:
        near = ordered[bisect_left(starts, bout.start - longest) : bisect_left(starts, bout.end)]
        kept += _rest(bout, [row for row in near if row.end > bout.start and overrules(row, bout)])
    return sorted(kept, key=lambda row: row.start)


def _rest(bout: Interval, overruling: Coding) -> list[Interval]:
    """`overruling` is sorted by start."""
    if not overruling:
        return [bout]
    pieces, start = [], bout.start
    for row in overruling:
        pieces += [bout._replace(start=start, end=row.start)] if row.start > start else []
        start = max(start, row.end)
    pieces += [bout._replace(start=start)] if start < bout.end else []
    if 2 * sum(piece.end - piece.start for piece in pieces) <= bout.end - bout.start:
        return []
    shortest = min(SHORTEST_REST, (bout.end - bout.start) / 2)
    return [piece for piece in pieces if piece.end - piece.start >= shortest]
