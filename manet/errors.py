"""Errors that the user can put right. The command line prints them without a traceback."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from inspect import Parameter, signature
from typing import Any, TypeVar

Built = TypeVar("Built")


class ManetError(Exception):
    """Names the place, the cause and the way out."""


class AbsentError(ManetError):
    """A clip or a person is not there, as opposed to there but broken."""


class LackingError(AbsentError):
    """A sound sample does not have what one input looks at, such as a face that can be seen."""


def first_few(items: Sequence[object], most: int = 5, separator: str = ", ") -> str:
    """The first items of a list, and how many more there are."""
    rest = [f"and {len(items) - most} more"] if len(items) > most else []
    return separator.join([*map(str, items[:most]), *rest])


def did_you_mean(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence to append to a message, or nothing when no choice comes close."""
    close = get_close_matches(word, list(choices), n=1, cutoff=cutoff)
    return f" Did you mean '{close[0]}'?" if close else ""


def allowed(word: str, choices: Iterable[str]) -> str:
    """Sentences to append when a word is refused: the nearest choice, then all of them."""
    names = sorted(choices)
    return f"{did_you_mean(word, names)} Allowed: {first_few(names, 40) or 'nothing'}."


def parameters_of(cls: type) -> dict[str, Parameter]:
    """A class's constructor arguments, with those that it passes on to its parents.

    The key '**' is among them if the class takes any keyword at all.
    """
    found: dict[str, Parameter] = {}
    for base in cls.__mro__[:-1]:
        if "__init__" in vars(base):
            found.pop("**", None)
            for parameter in list(signature(vars(base)["__init__"]).parameters.values())[1:]:
                name = "**" if parameter.kind == Parameter.VAR_KEYWORD else parameter.name
                if parameter.kind != Parameter.VAR_POSITIONAL:
                    found.setdefault(name, parameter)
            if "**" not in found:
                break
    return found


def construct(
    cls: type[Built],
    arguments: Mapping[str, Any],
    title: str = "",
    call: Callable[[], Built] | None = None,
) -> Built:
    """`cls(**arguments)`, or `call()`. An unknown or a missing argument is a config's mistake."""
    try:
        return call() if call else cls(**arguments)
    except TypeError as error:
        parameters, title = parameters_of(cls), title or cls.__name__
        for key in arguments:
            if key not in parameters and "**" not in parameters:
                hint = allowed(key, parameters)
                raise ManetError(f"{title} takes no `{key}`.{hint}") from error
        for key, parameter in parameters.items():
            if key not in (*arguments, "**") and parameter.default is Parameter.empty:
                raise ManetError(f"{title} needs `{key}` in the config.") from error
        raise
