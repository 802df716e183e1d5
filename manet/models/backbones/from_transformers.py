"""Image and video models of Hugging Face's transformers by name. None of a hub's code is run."""

from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NamedTuple

from torch import Tensor

from manet.errors import ManetError, allowed, first_few
from manet.models.backbones.foundation import FoundationBackbone, as_map
from manet.registry import MODELS

IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
ANY_SIZE = {"interpolate_pos_encoding": True}
UNUSED = ("mask_token",)  # Weights of pretraining alone, which would never get a gradient.
# A stored config could name code with these.
NOT_STORED = ("auto_map", "custom_pipelines", "attn_implementation", "_attn_implementation")
# Keys that serve other heads, or follow from the rest.
DERIVED = ("_", "id2label", "label2id", "out_features", "out_indices", "stage_names")


class Family(NamedTuple):
    """Each lays out its tokens in its own way, so one that is not listed is refused."""

    model: str  # the class in transformers
    summary: str | None = None  # 'first' token, or the 'pooled' output
    takes_clips: bool = False
    build: Mapping[str, Any] = {}
    call: Mapping[str, Any] = {}


FAMILIES = {
    "clip_vision_model": Family("CLIPVisionModel", "pooled", call=ANY_SIZE),
    "convnext": Family("ConvNextModel"),
    "dinov2": Family("Dinov2Model", "first"),
    "dinov2_with_registers": Family("Dinov2WithRegistersModel", "first"),
    "dinov3_vit": Family("DINOv3ViTModel", "first"),
    "resnet": Family("ResNetModel"),
    "siglip_vision_model": Family("SiglipVisionModel", "pooled", call=ANY_SIZE),
    "videomae": Family("VideoMAEModel", takes_clips=True),
    "vit": Family("ViTModel", "first", build={"add_pooling_layer": False}, call=ANY_SIZE),
    "vjepa2": Family("VJEPA2Model", takes_clips=True, call={"skip_predictor": True}),
}


@MODELS.register_module()
class TransformersBackbone(FoundationBackbone):
    """`name` is like 'facebook/dinov2-small', or a folder that `save_pretrained` wrote.

    With `pretrained=False` it may be a family, such as 'videomae'. A saved copy is a folder.
    """

    def load(
        self,
        pretrained: bool | str | None,
        options: dict[str, Any],
        stored: Mapping[str, Any] | None,
    ) -> dict[str, Any]:
        if not find_spec("transformers"):
            raise ManetError(f"{self.name} needs transformers: pip install -e '.[foundation]'")
        import transformers

        source = pretrained if isinstance(pretrained, str) else self.name
        stored = dict(stored or _describe(source, options))
        settings = {k: v for k, v in stored["config"].items() if not k.startswith(NOT_STORED)}
        if (kind := settings["model_type"]) not in FAMILIES:
            raise ManetError(f"{self.name} is a {kind}.{allowed(kind, FAMILIES)} Or use timm's.")
        self.family = FAMILIES[kind]
        self.takes_clips = self.family.takes_clips
        cls = getattr(transformers, self.family.model)
        config = cls.config_class.from_dict(settings)
        if pretrained:
            self.net = _with_weights(cls, source, config=config, **self.family.build)
        else:
            self.net = cls._from_config(config, dtype="float32", **self.family.build)
        if kind == "vjepa2":
            del self.net.predictor
        for name, weight in self.net.named_parameters():
            weight.requires_grad_(weight.requires_grad and not name.endswith(UNUSED))
        return stored

    def widths(self) -> tuple[int, int]:
        config = self.net.config
        width = config.hidden_sizes[-1] if hasattr(config, "hidden_sizes") else config.hidden_size
        return width, width if self.family.summary else 0

    def encode(self, pixels: Tensor) -> tuple[Tensor, Tensor | None]:
        config = self.net.config
        if config.model_type == "videomae" and pixels.shape[2] != config.num_frames:
            raise ValueError(f"it takes {config.num_frames} frames.")
        found = self.net(pixels.transpose(1, 2) if self.takes_clips else pixels, **self.family.call)
        tokens = found.last_hidden_state
        if tokens.ndim == 4:
            return tokens, None
        grid = [side // config.patch_size for side in pixels.shape[-2:]]
        if self.takes_clips:
            return as_map(tokens, tokens.shape[1] // (grid[0] * grid[1]), *grid), None
        summary = tokens[:, 0] if self.family.summary == "first" else found.pooler_output
        return as_map(tokens, *grid), summary


def _describe(source: str, options: dict[str, Any]) -> dict[str, Any]:
    """A model's config and normalisation, as plain data."""
    from transformers import CONFIG_MAPPING, AutoConfig
    from transformers.image_processing_base import ImageProcessingMixin
    from transformers.video_processing_utils import BaseVideoProcessor

    pixels = {}
    if source in CONFIG_MAPPING:
        config = CONFIG_MAPPING[source]()
    else:
        config = _fetch(AutoConfig.from_pretrained, source, trust_remote_code=False)
        read = ImageProcessingMixin.get_image_processor_dict
        if config.model_type == "vjepa2":
            read = BaseVideoProcessor.get_video_processor_dict
        pixels = _fetch(read, source)[0]
    settings = getattr(config, "vision_config", config).to_dict()
    for key in options.keys() - settings.keys():
        raise ManetError(f"{source} has no option `{key}`.{allowed(key, settings)}")
    settings = {k: v for k, v in settings.items() if not k.startswith(DERIVED)} | options
    return {"config": settings} | {k: pixels.get(f"image_{k}", v) for k, v in IMAGENET.items()}


def _with_weights(cls: Any, source: str, **options: Any) -> Any:
    from transformers.utils import logging

    logging.disable_progress_bar()
    net, report = _fetch(
        cls.from_pretrained, source, dtype="float32", output_loading_info=True, **options
    )
    if lacking := sorted(key for key in report["missing_keys"] if not key.endswith(UNUSED)):
        raise ManetError(f"The weights of {source} lack {first_few(lacking)}.")
    return net.train()


def _fetch(read: Any, source: str, **options: Any) -> Any:
    """What was downloaded before is taken as it is, so a run neither waits nor changes."""
    with suppress(OSError):
        return read(source, local_files_only=True, **options)
    try:
        return read(source, **options)
    except Exception as error:  # The hub's client has no common base class for its errors.
        raise ManetError(
            f"Cannot get {source}: {error}\nCheck the name, or give a saved copy as `pretrained`."
        ) from error
