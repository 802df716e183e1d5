"""A branch of MANet: its own copy of Video Swin's last stage, then a linear classifier."""

from typing import Any

from torch import Tensor

from manet.errors import ManetError
from manet.models.backbones.video_swin import VideoSwin
from manet.models.heads.linear import LinearHead
from manet.registry import MODELS
from manet.tasks import Task


@MODELS.register_module()
class SwinHead(LinearHead):
    """With `pretrained=True`, the stage starts from the backbone's pretrained weights, if any."""

    def __init__(self, task: Task, backbone: Any, pretrained: bool = False, **head: Any) -> None:
        if not isinstance(backbone, VideoSwin):
            raise ManetError(
                "A SwinHead continues a VideoSwin. Give Streams a ConcatHead or an AttentionHead, "
                "and other backbones a LinearHead."
            )
        tail = backbone.tail(pretrained)
        super().__init__(task, tail, **head)
        self.tail = tail

    def features(self, feature_map: Tensor) -> Tensor:
        return super().features(self.tail(feature_map))
