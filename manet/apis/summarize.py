"""`summarize`: a folder's tables again, from corrected bouts or in bins of time."""

from pathlib import Path

import pandas as pd

from manet.errors import ManetError
from manet.inference.corrected_results import correct_results

SHORTEST_BIN = 1.0  # seconds


def summarize(
    results: str | Path, *corrections: str | Path, bin: float | None = None
) -> pd.DataFrame:
    """Rewrite summary.csv, transitions.csv, the bouts and the report, and return the summary.

    A bouts.csv or an .eaf that you edited among the results counts as it is, and is never replaced.
    The corrections of earlier calls and of `review` count too, for as long as their files exist.

    Args:
        results: A folder that `predict` wrote.
        corrections: Codings, such as a doubtful.csv with verdicts, or a corrected bouts.csv.
        bin: Seconds. Also write bins.csv, with a row for each bin, and return that.
    """
    if bin is not None and not SHORTEST_BIN <= bin < float("inf"):
        raise ManetError(f"--bin must be at least {SHORTEST_BIN:g} second.")
    summary = correct_results(Path(results), [*map(Path, corrections)], bin)
    print(f"Wrote summary.csv{', bins.csv' * bool(bin)} and transitions.csv to {results}.")
    return summary
