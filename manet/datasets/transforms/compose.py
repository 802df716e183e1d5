"""A config's `dataset.transforms`: registered transforms and torchvision's, on whole views."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from manet.errors import ManetError, did_you_mean
from manet.registry import TRANSFORMS, build

BLENDINGS = ("MixUp", "CutMix")


class TransformPipeline:
    """Each transform maps a (T, 3, H, W) uint8 clip to another, or other views to their like.

    It gets a whole view, so what it draws holds for every frame.
    """

    def __init__(self, configs: Sequence[Mapping[str, Any]], on_pixels: bool) -> None:
        self.on_pixels = on_pixels
        self.transforms = [self._build(config) for config in configs]

    def __call__(self, view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        import torch  # Readers import this module, and scoring does without torch.
        from torchvision.tv_tensors import Video

        given = torch.from_numpy(view)
        result = Video(given.permute(0, 3, 1, 2).contiguous()) if self.on_pixels else given
        with _seeded(int(rng.integers(2**32))):
            for transform in self.transforms:
                result = transform(result)
                if not torch.is_tensor(result) or result.dtype != given.dtype:
                    raise ManetError(
                        f"dataset.transforms: {type(transform).__name__} must return a tensor of "
                        f"{given.dtype}. The model's data_preprocessor converts and normalises it."
                    )
                result = Video(result) if self.on_pixels else result
        return (result.permute(0, 2, 3, 1) if self.on_pixels else result).contiguous().numpy()

    def _build(self, config: Mapping[str, Any]) -> Callable[[Any], Any]:
        from torchvision.transforms import v2

        name = config.get("type", "")
        nested = (
            {"transforms": [*map(self._build, config["transforms"])]}
            if "transforms" in config
            else {}
        )
        TRANSFORMS.import_from_location()
        if not isinstance(name, str) or name in TRANSFORMS.module_dict:
            return build(TRANSFORMS, {**config, **nested})
        if name in BLENDINGS:
            raise ManetError(f"{name} mixes samples. Set it as model.data_preprocessor.blending.")
        if not isinstance(cls := getattr(v2, name.removeprefix("torchvision."), None), type):
            hint = did_you_mean(name, [*dir(v2), *TRANSFORMS.module_dict])
            raise ManetError(
                f"dataset.transforms: '{name}' is neither registered in manet.registry.TRANSFORMS "
                f"nor in torchvision.transforms.v2.{hint}"
            )
        if not self.on_pixels and not nested:
            raise ManetError(
                f"dataset.transforms: {name} is for pixels, and this dataset has none."
            )
        try:
            return build(TRANSFORMS, {**config, **nested, "type": cls})
        except ValueError as error:
            raise ManetError(f"dataset.transforms: {name}: {error}") from error


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed every global generator that a transform may draw from, and then restore it."""
    import torch

    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
