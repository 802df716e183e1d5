"""Tables in, batches of clips out. Importing this package registers every reader and transform."""

from manet.datasets.batches import EpochSampler, collate
from manet.datasets.bold import BoLD
from manet.datasets.bome import BoME
from manet.datasets.dataset import ClipDataset
from manet.datasets.own_table import OwnTable
from manet.datasets.sample import Sample
from manet.datasets.transforms import CropAndFlip, SpreadFrames, StridedFrames

__all__ = [
    "BoLD",
    "BoME",
    "ClipDataset",
    "CropAndFlip",
    "EpochSampler",
    "OwnTable",
    "Sample",
    "SpreadFrames",
    "StridedFrames",
    "collate",
]
