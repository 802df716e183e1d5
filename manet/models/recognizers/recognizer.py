"""A backbone, a head per task, an optional fusion and an optional cross-task loss."""

from collections.abc import Mapping
from typing import Any

import torch
from mmengine.model import BaseModel
from torch import Tensor, nn

from manet.errors import ManetError
from manet.models.precision import PRECISIONS, uses_bf16
from manet.registry import MODELS, build
from manet.tasks import active_tasks

Config = Mapping[str, Any]


@MODELS.register_module()
class Recognizer(BaseModel):
    """MANet is this with two SwinHeads, AddFusion and the BridgeLoss.

    Args:
        precision: 'bf16', 'fp32', or 'auto' for bf16 wherever the hardware has it.
    """

    def __init__(
        self,
        tasks: Mapping[str, Config],
        backbone: Config,
        heads: Mapping[str, Config | None],
        fusion: Config | None = None,
        bridge_loss: Config | None = None,
        precision: str = "auto",
        data_preprocessor: Config | None = None,
    ) -> None:
        super().__init__(build(MODELS, {"type": "ClipPreprocessor", **(data_preprocessor or {})}))
        if precision not in PRECISIONS:
            raise ManetError(f"model.precision must be one of {PRECISIONS}, not {precision!r}.")
        self.precision = precision
        self.tasks = active_tasks(tasks, heads)
        self.backbone = build(MODELS, backbone)
        self.heads: Any = nn.ModuleDict(
            {
                name: build(MODELS, head, task=self.tasks[name], backbone=self.backbone)
                for name, head in heads.items()
                if head
            }
        )
        self.fusion = build(MODELS, fusion, tasks=self.tasks) if fusion else nn.Identity()
        self.bridge_loss = build(MODELS, bridge_loss, tasks=self.tasks) if bridge_loss else None

    def forward(self, inputs: Tensor, mode: str = "tensor", **batch: Any) -> Any:
        """mmengine's entry point; `batch` is what `manet.datasets.collate` made."""
        if mode == "loss":
            return self.loss(inputs, batch["labels"])
        if mode == "predict":
            return self.predict(inputs, batch.get("view_weights"))
        return self.logits(inputs)

    def logits(self, clips: Tensor) -> dict[str, Tensor]:
        """(B, 3, T, H, W) -> (B, classes) fp32 logits for each task."""
        # Autocast lives here because mmengine's test loops switch an outer one off.
        bf16 = uses_bf16(self.precision, clips.device)
        with torch.autocast(clips.device.type, torch.bfloat16, enabled=bf16):
            shared = self.backbone(clips)
            features = {name: head.features(shared).float() for name, head in self.heads.items()}
        # The last step is cheap, and bf16 logits would tie in the rankings that mAP is made of.
        features = self.fusion(features)
        return {name: head.classify(features[name]) for name, head in self.heads.items()}

    def loss(self, clips: Tensor, labels: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The weighted terms of the total loss."""
        logits = self.logits(clips)
        losses = {
            f"loss_{name}": head.loss(logits[name], labels[name])
            for name, head in self.heads.items()
        }
        if self.bridge_loss is not None:
            losses["loss_bridge"] = self.bridge_loss(logits)
        return losses

    def predict(self, views: Tensor, view_weights: Tensor | None = None) -> list[dict[str, Tensor]]:
        """(V, 3, T, H, W) views and their (B, V) share in each sample -> B samples' scores."""
        scores = {}
        for name, logits in self.logits(views).items():
            chances = logits.sigmoid() if self.tasks[name].multi_label else logits.softmax(dim=1)
            scores[name] = chances if view_weights is None else view_weights @ chances
        return [dict(zip(scores, row, strict=True)) for row in zip(*scores.values(), strict=True)]
