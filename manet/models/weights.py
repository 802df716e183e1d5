"""Reading weights without running their code, and loading them whole or not at all."""

import pickletools
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import torch
from torch import Tensor, nn
from torch.serialization import get_unsafe_globals_in_checkpoint, safe_globals

from manet.errors import ManetError, first_few


def read_weights(location: str) -> dict[str, Tensor]:
    """The state dict of 'timm/<model>', a URL or a file."""
    if location.startswith("timm/") and not Path(location).exists():
        return _from_timm(location.removeprefix("timm/"))
    is_url = urlparse(location).scheme in ("http", "https")
    content = read_torch_file(_download(location) if is_url else Path(location).expanduser())
    for wrapper in ("state_dict", "model"):
        if isinstance(content, Mapping) and wrapper in content:
            content = content[wrapper]
    if not isinstance(content, Mapping) or not all(map(torch.is_tensor, content.values())):
        raise ManetError(f"{location} holds no state dict.")
    return dict(content)


def read_torch_file(path: Path) -> Any:
    """Tensors and plain data. Other objects, such as mmengine's log history, load as blanks."""
    if not path.is_file():
        raise ManetError(f"{path} does not exist.")
    try:
        is_zip = zipfile.is_zipfile(path)
        foreign = get_unsafe_globals_in_checkpoint(path) if is_zip else _foreign_in_pickles(path)
        with safe_globals([(_Blank, name) for name in foreign]):
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # A damaged pickle can raise anything.
        raise ManetError(
            f"{path} is damaged, is not a PyTorch file, or holds code, which is never run."
        ) from error


class SizedByWeights(nn.Module):
    """Its `buffers` are as large as its examples were many, so a checkpoint gives their sizes."""

    def __init__(self, buffers: tuple[str, ...]) -> None:
        super().__init__()
        for name in buffers:
            self.register_buffer(name, torch.empty(0))

    def take_sizes(self, weights: Mapping[str, Tensor], prefix: str) -> None:
        for name, buffer in list(self.named_buffers()):
            if prefix + name in weights:
                setattr(self, name, torch.empty_like(weights[prefix + name], device=buffer.device))


def load_strictly(module: nn.Module, weights: Mapping[str, Tensor], location: object) -> None:
    """Load every weight of `module`, with none left over."""
    for name, part in module.named_modules():
        if hasattr(part, "take_sizes"):
            part.take_sizes(weights, f"{name}." if name else "")
    expected = module.state_dict()
    faults = {
        "missing": [key for key in expected if key not in weights],
        "left over": [key for key in weights if key not in expected],
        "of another shape": [
            f"{key} is {tuple(weights[key].shape)}, not {tuple(value.shape)}"
            for key, value in expected.items()
            if key in weights and weights[key].shape != value.shape
        ],
    }
    lines = [f"\n  {len(keys)} {how}: {first_few(keys, 2)}" for how, keys in faults.items() if keys]
    if lines:
        raise ManetError(f"The weights in {location} do not fit this model:{''.join(lines)}")
    module.load_state_dict(weights)


def with_input_channels(weights: dict[str, Tensor], key: str, count: int) -> dict[str, Tensor]:
    """An RGB network's weights, with the first convolution's mean spread over other channels."""
    if key not in weights or weights[key].shape[1] != 3 or count == 3:
        return weights
    return {**weights, key: weights[key].sum(dim=1, keepdim=True).repeat(1, count, 1, 1) / count}


def _foreign_in_pickles(path: Path) -> list[str]:
    """What a file of PyTorch 1.5 or older names beside tensors, in its first four pickles."""
    with path.open("rb") as file:
        operations = [operation for _ in range(4) for operation in pickletools.genops(file)]
    names = {str(name).replace(" ", ".") for code, name, _ in operations if code.name == "GLOBAL"}
    return [name for name in names if not name.startswith(("torch.", "collections.", "_codecs."))]


class _Blank:
    """Stands in for any class or function that a pickle names, and does nothing."""

    def __init__(self, *args: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def _download(url: str) -> Path:
    path = Path(torch.hub.get_dir(), "checkpoints", Path(urlparse(url).path).name)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            torch.hub.download_url_to_file(url, str(path))
        except OSError as error:
            raise ManetError(
                f"Cannot download {url}: {error}.\nSave it as {path}, or train from scratch with "
                "--cfg-options model.backbone.pretrained=None."
            ) from error
    return path


def _from_timm(name: str) -> dict[str, Tensor]:
    import timm

    try:
        return timm.create_model(name, pretrained=True).state_dict()
    except Exception as error:  # The hub's client has no common base class for its errors.
        raise ManetError(
            f"Cannot get timm/{name}: {error}\nCheck the name, or give the path of a saved copy."
        ) from error
