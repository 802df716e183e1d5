"""Tensors in, tensors out. Importing this package registers every module."""

from manet.models.backbones.from_timm import TimmBackbone
from manet.models.backbones.from_transformers import TransformersBackbone
from manet.models.backbones.mmaction import ClipBackbone, FrameBackbone
from manet.models.backbones.sequence import SequenceConv, SequenceLSTM
from manet.models.backbones.streams import StoredFeatures, Streams
from manet.models.backbones.video_swin import VideoSwin
from manet.models.blending import CutMix, MixUp
from manet.models.encoders.geometry import MotionStatistics, TemporalConv
from manet.models.encoders.joints import JointEncoder
from manet.models.encoders.ntraj import NTraj
from manet.models.encoders.st_convpose import STConvPose
from manet.models.fusion import AddFusion
from manet.models.heads.knn import KNNHead
from manet.models.heads.linear import LinearHead
from manet.models.heads.streams import AttentionHead, ConcatHead
from manet.models.heads.svm import SVMHead
from manet.models.heads.swin import SwinHead
from manet.models.heatmaps import HeatmapPreprocessor
from manet.models.losses.bridge import BridgeLoss
from manet.models.losses.masked import (
    MaskedAsymmetricLoss,
    MaskedBCELoss,
    MaskedCrossEntropyLoss,
    MaskedFocalLoss,
)
from manet.models.preprocessor import ClipPreprocessor, PlainPreprocessor, StreamPreprocessor
from manet.models.recognizers.pose import PoseRecognizer
from manet.models.recognizers.recognizer import Recognizer

__all__ = [
    "AddFusion", "AttentionHead", "BridgeLoss", "ClipBackbone", "ClipPreprocessor", "ConcatHead",
    "CutMix", "FrameBackbone", "HeatmapPreprocessor", "JointEncoder", "KNNHead", "LinearHead",
    "MaskedAsymmetricLoss", "MaskedBCELoss", "MaskedCrossEntropyLoss", "MaskedFocalLoss", "MixUp",
    "MotionStatistics", "NTraj", "PlainPreprocessor", "PoseRecognizer", "Recognizer", "STConvPose",
    "SVMHead", "SequenceConv", "SequenceLSTM", "StoredFeatures", "StreamPreprocessor", "Streams",
    "SwinHead", "TemporalConv", "TimmBackbone", "TransformersBackbone", "VideoSwin",
]  # fmt: skip
