"""Errors that the user can put right. The command line prints them without a traceback."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from inspect import signature
from typing import Any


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
def config_mistakes(built: Any) -> Iterator[None]:
    """Report a constructor's unknown or missing argument as a mistake in the config."""
    try:
        yield
    except TypeError as error:
        if not re.search(r"__init__\(\)|\(\) takes no arguments", str(error)):
            raise
        unknown = re.search(r"unexpected keyword argument '(\w+)'", str(error))
        if not unknown:
            raise ManetError(f"The config does not fit: {error}.") from error
        hint = did_you_mean(unknown[1], keywords(built))
        raise ManetError(f"{built.__name__} takes no `{unknown[1]}`.{hint}") from error


def keywords(built: Any) -> set[str]:
    """The names that a class takes. They include '**' if it takes any other too."""
    names = {"**"}
    for maker in (vars(base).get("__init__") for base in getattr(built, "__mro__", ())[:-1]):
        if maker and "**" in names:
            found = signature(maker).parameters.values()
            names = names - {"**"} | {"**" if p.kind == p.VAR_KEYWORD else p.name for p in found}
    return names - {"self"} | set(getattr(built, "more_keywords", ()))


@contextmanager
def plain_errors() -> Iterator[None]:
    """PyTorch raises a loader worker's error again, with the traceback for its message."""
    try:
        yield
    except ManetError as error:
        if not (inner := re.fullmatch(r"Caught (\w+) in .*\.\1: (.*)", str(error), re.DOTALL)):
            raise
        raise type(error)(inner[2].strip()) from error
