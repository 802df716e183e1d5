"""Read emotion from body movement. Every command is also a function of this package."""

from importlib import import_module
from typing import Any

from manet.errors import ManetError

COMMANDS = (
    "cache", "check", "clips", "compare", "curves", "demo", "export", "features", "measure",
    "poses", "predict", "review", "score", "strips", "summarize", "teach", "test", "train",
)  # fmt: skip
__all__ = ["ManetError", "load_model", *COMMANDS]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `manet --help` and worker processes do not wait for torch.
    if name in COMMANDS:
        return getattr(import_module(f"manet.apis.{name}"), name)
    if name == "load_model":
        return import_module("manet.engine.checkpoint").load_model
    raise AttributeError(f"module 'manet' has no attribute {name!r}")
