"""A backbone, a head per task, an optional fusion and an optional cross-task loss."""

from collections.abc import Mapping
from typing import Any

import torch
from mmengine.model import BaseModel
from torch import Tensor, nn

from manet.errors import ManetError
from manet.models.backbones.streams import Streams
from manet.models.precision import PRECISIONS, uses_bf16
from manet.models.preprocessor import preprocessor_for
from manet.registry import MODELS, build
from manet.tasks import active_tasks

Config = Mapping[str, Any]
Labels = Mapping[str, Tensor]  # (B, classes) by task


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
        super().__init__()
        if precision not in PRECISIONS:
            raise ManetError(f"model.precision must be one of {PRECISIONS}, not {precision!r}.")
        self.precision = precision
        self.tasks = active_tasks(tasks, heads)
        self.backbone: Any = self.build_backbone(backbone)
        self.data_preprocessor = build(MODELS, preprocessor_for(self.backbone, data_preprocessor))
        self.heads: Any = nn.ModuleDict(
            {
                name: build(MODELS, head, task=self.tasks[name], backbone=self.backbone_of(name))
                for name, head in heads.items()
                if head
            }
        )
        if isinstance(self.backbone, Streams):
            self.backbone.require_fit(self.heads)
        self.fusion = build(MODELS, fusion, tasks=self.tasks) if fusion else nn.Identity()
        self.bridge_loss = build(MODELS, bridge_loss, tasks=self.tasks) if bridge_loss else None

    def build_backbone(self, config: Config) -> nn.Module:
        return build(MODELS, config)

    def backbone_of(self, task: str) -> Any:
        return self.backbone

    def backbone_key(self, task: str) -> str:
        """The same for tasks that share a backbone."""
        return ""

    @property
    def example_names(self) -> dict[str, list[str]]:
        """For each head that can explain a decision, the names of the examples that it holds."""
        return {
            name: head.examples for name, head in self.heads.items() if hasattr(head, "explain")
        }

    def check_training(self, by_fitting: bool) -> None:
        """Exemplars, SVMs and codebooks are fitted at once. All else is trained by gradients."""
        if by_fitting and not all(hasattr(part, "fit") for part in (self, *self.heads.values())):
            raise ManetError("FitLoop needs a PoseRecognizer whose heads are KNNHead or SVMHead.")
        parts = (*self.heads.values(), *self.backbone.modules())
        if not by_fitting and any(hasattr(part, "fit") for part in parts):
            raise ManetError("Exemplars, SVMs and codebooks need train_cfg=dict(type='FitLoop').")

    def forward(self, inputs: Any, mode: str = "tensor", **batch: Any) -> Any:
        """mmengine's entry point; `batch` is what `manet.datasets.batches.collate` made."""
        if mode == "loss":
            return self.loss(inputs, batch["labels"], batch.get("label_weights"))
        if mode == "predict":
            return self.predict(inputs, batch.get("view_weights"))
        return self.classify(self.features(inputs))

    def autocast(self, device: torch.device) -> torch.autocast:
        """It lives in the model because mmengine's test loops switch an outer one off."""
        bf16 = uses_bf16(self.precision, device)
        return torch.autocast(device.type, torch.bfloat16, enabled=bf16)

    def features(self, inputs: Any) -> dict[str, Tensor]:
        """(B, 3, T, H, W), or a batch of each stream -> (B, C) fp32 features for each task."""
        some = inputs if torch.is_tensor(inputs) else next(iter(inputs.values()))["weights"]
        with self.autocast(some.device):
            maps: dict[str, Any] = {}
            features = {}
            for name, head in self.heads.items():
                net, key = self.backbone_of(name), self.backbone_key(name)
                found = maps[key] = maps[key] if key in maps else net(inputs)
                if isinstance(net, Streams) and not getattr(head, "takes_streams", False):
                    found = net.concatenated(found)
                features[name] = head.features(found).float()
            return features

    def classify(self, features: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """(B, C) -> (B, classes) logits, in fp32: bf16 ones would tie in the rankings of mAP."""
        fused = self.fusion(features)
        return {name: head.classify(fused[name]) for name, head in self.heads.items()}

    def loss(self, inputs: Any, labels: Labels, weights: Labels | None = None) -> dict[str, Tensor]:
        """The weighted terms of the total loss."""
        features, losses = self.features(inputs), {}
        if self.bridge_loss is not None:
            # Fusion would carry this loss back into the branch that teaches. So classify once
            # with that branch cut off, under the dropout that the other losses will see.
            source = self.bridge_loss.source
            device = features[source].device
            with torch.random.fork_rng([device] if device.type == "cuda" else []):
                logits = self.classify({**features, source: features[source].detach()})
            losses["loss_bridge"] = self.bridge_loss(logits)
        for name, task_logits in self.classify(features).items():
            low, high = self.tasks[name].range
            targets = (labels[name] - low) / (high - low)
            given = {"weights": weights[name]} if weights else {}
            losses[f"loss_{name}"] = self.heads[name].loss(task_logits, targets, **given)
        return losses

    def scores(self, views: Any, features: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """(V, classes) probabilities, or a regression's values."""
        scores = {}
        for name, logits in self.classify(features).items():
            task = self.tasks[name]
            shares = logits.softmax(dim=1) if task.kind == "single_label" else logits.sigmoid()
            scores[name] = task.range[0] + shares * (task.range[1] - task.range[0])
        return scores

    def predict(self, views: Any, view_weights: Tensor | None = None) -> list[dict[str, Tensor]]:
        """(V, 3, T, H, W) views and their (B, V) share in each sample -> B samples' scores.

        A head that can `explain` itself does so for each sample's first view, under
        '<task>.examples'.
        """
        features = self.features(views)
        first = next(iter(features.values()))
        # Streams have averaged their views already.
        weights = (
            torch.eye(len(first), device=first.device) if view_weights is None else view_weights
        )
        outputs = {name: weights @ rows for name, rows in self.scores(views, features).items()}
        for name, head in self.heads.items():
            if hasattr(head, "explain"):
                outputs[f"{name}.examples"] = head.explain(features[name][weights.argmax(dim=1)])
        return [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]
