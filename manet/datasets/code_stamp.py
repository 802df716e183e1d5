"""What changes when the code behind some objects does, for the key of a cache."""

import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

INSTALLED = {"site-packages", "dist-packages"}


def code_stamp(objects: Iterable[object]) -> list[str]:
    """A digest of each of the user's files that their classes reach, and each library's version."""
    classes = {base for each in objects for base in type(each).__mro__}
    waiting = [sys.modules.get(each.__module__) for each in classes]
    stamps: dict[str, str] = {}
    while waiting:
        module = waiting.pop()
        if module is None or module.__name__ in stamps:
            continue
        if path := _users_file(module):
            stamps[module.__name__] = hashlib.sha256(path.read_bytes()).hexdigest()
            waiting += map(inspect.getmodule, list(vars(module).values()))
        else:
            package = module.__name__.partition(".")[0]
            version = getattr(sys.modules.get(package), "__version__", "")
            stamps[module.__name__] = f"{package} {version}"
    return sorted(set(stamps.values()))


def _users_file(module: ModuleType) -> Path | None:
    path = Path(getattr(module, "__file__", None) or "")
    is_library = (
        module.__name__.partition(".")[0] == "manet"
        or not INSTALLED.isdisjoint(path.parts)
        or path.is_relative_to(sysconfig.get_path("stdlib"))
    )
    return path if path.is_file() and not is_library else None
