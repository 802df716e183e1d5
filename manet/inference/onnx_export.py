"""A recognizer as an ONNX graph from raw views to scores, and the check of that graph."""

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from manet.errors import ManetError
from manet.models.backbones.streams import StoredFeatures, Streams

TOLERANCE = 1e-3  # in scores
Arrays = dict[str, np.ndarray]


class ViewScorer(nn.Module):
    """One view of each sample, as its input gives it -> each task's (B, classes) scores."""

    def __init__(self, model: Any, model_input: Any) -> None:
        super().__init__()
        self.model, self.input = model, model_input
        self.streams: Any = model.backbone.streams if isinstance(model.backbone, Streams) else {}

    def examples(self, batch: int) -> Arrays:
        """By the names of the graph's inputs. Each stream is absent from some later sample."""
        rng = np.random.default_rng(batch)

        def views(model_input: Any, net: nn.Module) -> np.ndarray:
            if isinstance(net, StoredFeatures):
                return rng.standard_normal((batch, net.out_channels), np.float32)
            return np.stack([model_input.example(rng) for _ in range(batch)])

        if not self.streams:
            return {"views": views(self.input, self.model.backbone)}
        found = {}
        for i, (name, stream) in enumerate(self.streams.items()):
            found[name] = views(self.input.inputs[name], stream.net)
            found[f"{name}_present"] = np.arange(batch) != 1 + i % 2
        return found

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        inputs: Any = tensors[0]
        if self.streams:
            rows = torch.arange(inputs.shape[0])
            inputs = {
                name: {
                    # A NaN in an absent view would reach every sample, even with no weight.
                    "views": views.where(present.view(-1, *[1] * (views.ndim - 1)), 0)
                    if views.is_floating_point()
                    else views,
                    "weights": ((rows[:, None] == rows) & present).float(),
                }
                for name, views, present in zip(
                    self.streams, tensors[::2], tensors[1::2], strict=True
                )
            }
        inputs = self.model.data_preprocessor.convert(inputs)
        return tuple(self.model.scores(inputs, self.model.features(inputs)).values())


@torch.no_grad()
def write_onnx(scorer: ViewScorer, path: Path, metadata: Mapping[str, str]) -> None:
    examples = scorer.examples(2)  # The exporter would take a batch of 1 for a constant.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program: Any = torch.onnx.export(
                scorer.eval(),
                tuple(map(torch.from_numpy, examples.values())),
                input_names=list(examples),
                output_names=[f"{task}_scores" for task in scorer.model.heads],
                dynamic_shapes=(({0: "batch"},) * len(examples),),
                custom_translation_table={torch.ops.aten.hypot.default: _hypot},
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise ManetError(f"This model has a step that ONNX cannot hold: {cause}") from error
    program.model.metadata_props.update(metadata)
    program.save(path, external_data=False)


def _hypot(x: Any, y: Any) -> Any:
    """ONNX has no such operator."""
    from onnxscript import opset18 as op

    return op.Sqrt(op.Add(op.Mul(x, x), op.Mul(y, y)))


@torch.no_grad()
def largest_difference(scorer: ViewScorer, path: Path) -> float:
    """Between PyTorch's scores and ONNX Runtime's, at other batch sizes than the export's."""
    from onnxruntime import InferenceSession

    session, largest = InferenceSession(path, providers=["CPUExecutionProvider"]), 0.0
    for examples in map(scorer.examples, (1, 3)):
        expected = scorer(*map(torch.from_numpy, examples.values()))
        for ours, theirs in zip(expected, session.run(None, examples), strict=True):
            largest = np.maximum(largest, np.abs(ours.numpy() - theirs).max())
    if not largest <= TOLERANCE:
        raise ManetError(f"ONNX Runtime's scores differ by {largest:.2g}, so nothing was written.")
    return float(largest)
