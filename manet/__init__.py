"""Read emotion from body movement. Every command is also a function of this package."""

from importlib import import_module
from typing import Any

from manet.errors import ManetError

# Imported on first use, so that `manet --help` and worker processes do not wait for torch.
_HOMES = {
    "cache": "manet.engine.prepare",
    "check": "manet.engine.check",
    "clips": "manet.analysis.clips",
    "compare": "manet.results.compare",
    "curves": "manet.results.curves",
    "demo": "manet.engine.demo",
    "load_model": "manet.engine.checkpoint",
    "poses": "manet.analysis.poses",
    "predict": "manet.analysis.predict",
    "score": "manet.results.score",
    "strips": "manet.engine.strips",
    "teach": "manet.analysis.teach",
    "test": "manet.engine.runs",
    "train": "manet.engine.runs",
}
__all__ = ["ManetError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'manet' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
