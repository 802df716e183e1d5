"""timm's image models by name: convolutional networks, and transformers such as DINOv2 and CLIP."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from manet.errors import ManetError, did_you_mean
from manet.models.backbones.foundation import FoundationBackbone, as_map
from manet.registry import MODELS

ANY_SIZE = ["vision_transformer", "eva", "deit"]  # These can resample their position embedding.


@MODELS.register_module()
class TimmBackbone(FoundationBackbone):
    """`name` is like 'vit_small_patch14_dinov2.lvd142m'. A saved copy is a file of weights."""

    def load(
        self,
        pretrained: bool | str | None,
        options: dict[str, Any],
        stored: Mapping[str, Any] | None,
    ) -> dict[str, Any]:
        import timm

        name = self.name.removeprefix("timm/")
        if not timm.is_model(name):
            raise ManetError(f"timm has no {name}.{did_you_mean(name, timm.list_pretrained())}")
        if timm.models.is_model_in_modules(name, ANY_SIZE):
            options.setdefault("dynamic_img_size", True)
        if isinstance(pretrained, str):
            options["pretrained_cfg_overlay"] = {"file": pretrained}
        try:
            self.net = timm.create_model(name, bool(pretrained), num_classes=0, **options)
        except Exception as error:  # The hub's client has no common base class for its errors.
            raise ManetError(
                f"Cannot get {name}: {error}\nCheck the name, or give a saved copy as `pretrained`."
            ) from error
        return dict(stored or {key: list(self.net.pretrained_cfg[key]) for key in ("mean", "std")})

    @property
    def has_summary(self) -> bool:
        return getattr(self.net, "global_pool", None) in ("token", "map")

    def widths(self) -> tuple[int, int]:
        return self.net.num_features, self.net.head_hidden_size if self.has_summary else 0

    def encode(self, pixels: Tensor) -> tuple[Tensor, Tensor | None]:
        found = self.net.forward_features(pixels)
        summary = self.net.forward_head(found, pre_logits=True) if self.has_summary else None
        if found.ndim == 3:
            high, wide = self.net.patch_embed.patch_size
            return as_map(found, pixels.shape[2] // high, pixels.shape[3] // wide), summary
        is_channels_last = getattr(self.net, "output_fmt", "") == "NHWC"
        return found.permute(0, 3, 1, 2) if is_channels_last else found, summary
