"""A recognizer of joints, in which each task looks at its own part of the body."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from manet.errors import ManetError
from manet.models.heads.fitted import Examples
from manet.models.recognizers.recognizer import Config, Labels, Recognizer
from manet.pose.skeleton import NECK, indexes, sides
from manet.registry import MODELS, build

WRISTS, ANKLES = sides("wrist"), sides("ankle")
CHUNK = 256


@MODELS.register_module()
class PoseRecognizer(Recognizer):
    """`backbone` is built once for each part. A part that is not visible gets no label in training,
    and scores of zero at test.

    Args:
        parts: For each task, 'upper', 'lower', a list of joints, or 'body', which is the default.
    """

    def __init__(
        self,
        parts: Mapping[str, str | Sequence[str]] | None = None,
        precision: str = "fp32",
        data_preprocessor: Config | None = None,
        **model: Any,
    ) -> None:
        self.parts = dict(parts or {})
        if unknown := self.parts.keys() - model.get("tasks", {}).keys():
            raise ManetError(f"model.parts.{min(unknown)} names no task.")
        preprocessor = {"type": "PlainPreprocessor", **(data_preprocessor or {})}
        super().__init__(precision=precision, data_preprocessor=preprocessor, **model)

    def build_backbone(self, config: Config) -> nn.Module:
        parts = {self.backbone_key(name): self.parts.get(name, "body") for name in self.tasks}
        return nn.ModuleDict(
            {key: build(MODELS, config, joints=part) for key, part in parts.items()}
        )

    def backbone_of(self, task: str) -> Any:
        return self.backbone[self.backbone_key(task)]

    def visible(self, joints: Tensor, task: str) -> Tensor:
        """(B, T, 18, 3) -> (B,): whether the part is seen for most of the view's middle third."""
        third = joints.shape[1] // 3
        seen = joints[:, third:-third, :, 2] > 0
        # Arms say little without a wrist, and legs without an ankle. A whole body needs neither.
        ends = [
            indexes(pair)
            for pair in (WRISTS, ANKLES)
            if set(pair) & set(self.backbone_of(task).names)
        ]
        frames = seen[..., ends[0] if len(ends) == 1 else [NECK]].any(dim=2)
        return frames.float().mean(dim=1) >= 0.5

    def loss(
        self, inputs: Tensor, labels: Labels, weights: Labels | None = None
    ) -> dict[str, Tensor]:
        masked = {}
        for name, targets in labels.items():
            # All zeros, in a single-label task, is a window that nobody has coded.
            coded = targets.any(dim=1) | (self.tasks[name].kind != "single_label")
            masked[name] = targets.where((self.visible(inputs, name) & coded)[:, None], torch.nan)
        return super().loss(inputs, masked, weights)

    def scores(self, views: Tensor, features: Mapping[str, Tensor]) -> dict[str, Tensor]:
        scores = super().scores(views, features)
        return {name: rows * self.visible(views, name)[:, None] for name, rows in scores.items()}

    @torch.no_grad()
    def fit(
        self,
        joints: Tensor,
        labels: Mapping[str, Tensor],
        example_ids: Tensor,
        groups: Tensor,
        names: list[str],
    ) -> dict[str, Examples]:
        """Fit codebooks, then heads, to all (N, T, 18, 3) training views at once."""
        self.eval()
        for encoder in self.backbone.values():
            if hasattr(encoder, "fit"):
                encoder.fit(joints)
        used = {}
        for name, head in self.heads.items():
            rows = labels[name][:, 0].isfinite() & self.visible(joints, name)
            targets = labels[name][rows]
            if not targets.any():
                raise ManetError(
                    f"No example of {name} shows that part of the body. Add some, or switch the "
                    f"task off with model.heads.{name}=None."
                )
            encoder = self.backbone_of(name)
            features = torch.cat(
                [head.features(encoder(part)) for part in joints[rows].split(CHUNK)]
            )
            classes = torch.where(targets.any(dim=1), targets.argmax(dim=1), -1)
            used[name] = Examples(features, classes, example_ids[rows], groups[rows], names)
            head.fit(used[name])
        return used

    def backbone_key(self, task: str) -> str:
        part = self.parts.get(task, "body")
        return part if isinstance(part, str) else f"for_{task}"
