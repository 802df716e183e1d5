"""Tensors in, tensors out. Importing this package registers every module."""

from manet.models.backbones.mmaction import ClipBackbone, FrameBackbone
from manet.models.backbones.video_swin import VideoSwin
from manet.models.fusion import AddFusion
from manet.models.heads.linear import LinearHead
from manet.models.heads.swin import SwinHead
from manet.models.heatmaps import HeatmapPreprocessor
from manet.models.losses.bridge import BridgeLoss
from manet.models.losses.masked import MaskedBCELoss, MaskedCrossEntropyLoss
from manet.models.preprocessor import ClipPreprocessor
from manet.models.recognizers.recognizer import Recognizer

__all__ = [
    "AddFusion",
    "BridgeLoss",
    "ClipBackbone",
    "ClipPreprocessor",
    "FrameBackbone",
    "HeatmapPreprocessor",
    "LinearHead",
    "MaskedBCELoss",
    "MaskedCrossEntropyLoss",
    "Recognizer",
    "SwinHead",
    "VideoSwin",
]
