"""Errors that the user can put right. The command line prints them without a traceback."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches


class ManetError(Exception):
    """Names the place, the cause and the way out."""


class AbsentError(ManetError):
    """A clip or a person is not there, as opposed to there but broken."""


def first_few(items: Sequence[object], most: int = 5, separator: str = ", ") -> str:
    """The first items of a list, and how many more there are."""
    rest = [f"and {len(items) - most} more"] if len(items) > most else []
    return separator.join([*map(str, items[:most]), *rest])


def did_you_mean(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence to append to a message, or nothing when no choice comes close."""
    close = get_close_matches(word, list(choices), n=1, cutoff=cutoff)
    return f" Did you mean '{close[0]}'?" if close else ""


@contextmanager
def config_mistakes() -> Iterator[None]:
    """Report a constructor's unknown or missing argument as a mistake in the config."""
    try:
        yield
    except TypeError as error:
        if "__init__()" not in str(error):
            raise
        raise ManetError(f"The config does not fit: {error}.") from error
