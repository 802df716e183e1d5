"""What a measure is: a registered function from a body to a value at each moment."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from manet.measures.body import Body
from manet.registry import MEASURES, members

Measure = Callable[[Body], np.ndarray]


def measure(unit: str) -> Callable[[Measure], Measure]:
    """Register a function that gives (moments,) values, NaN wherever it cannot tell.

    Tables hold its mean under its name. Its docstring goes into the data dictionary.
    """

    def register(function: Any) -> Measure:
        function.unit = unit
        return MEASURES.register_module(module=function, force=True)

    return register


def all_measures() -> dict[str, Measure]:
    return members(MEASURES)


def meaning(function: Measure) -> str:
    return " ".join((inspect.getdoc(function) or "").split())
