"""Read emotion from body movement. Every command is also a function of this package."""

from importlib import import_module
from typing import Any

from manet.errors import ManetError

# Imported on first use, so that `manet --help` and worker processes do not wait for torch.
_HOMES = {
    "cache": "manet.engine.prepare",
    "check": "manet.apis.check",
    "clips": "manet.apis.clips",
    "compare": "manet.apis.compare",
    "curves": "manet.apis.curves",
    "demo": "manet.apis.demo",
    "load_model": "manet.engine.checkpoint",
    "poses": "manet.apis.poses",
    "predict": "manet.apis.predict",
    "score": "manet.apis.score",
    "strips": "manet.apis.strips",
    "teach": "manet.apis.teach",
    "test": "manet.apis.train",
    "train": "manet.apis.train",
}
__all__ = ["ManetError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'manet' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
