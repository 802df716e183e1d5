"""`export`: a checkpoint's model as an ONNX file."""

import json
from importlib.util import find_spec
from pathlib import Path

import torch

from manet.engine.checkpoint import Checkpoint
from manet.errors import ManetError
from manet.inference.onnx_export import ViewScorer, largest_difference, write_onnx
from manet.inference.predictor import Predictor
from manet.io.guard import replacing, require_replaceable


def export(checkpoint: str | Path, *, out: str | Path) -> Path:
    """Write the model in fp32 with a batch of any size, check it in ONNX Runtime, and return `out`.

    The graph takes `views`, or each stream by its name with a `<name>_present`, and gives
    `<task>_scores`. Its metadata holds the `labels`, and the `inputs` that it was trained on.
    """
    if not all(map(find_spec, ("onnxruntime", "onnxscript"))):
        raise ManetError("Exporting needs ONNX: pip install -e '.[export]'")
    require_replaceable([out := Path(out)])
    stored = Checkpoint.read(checkpoint)
    if stored.progress.get("taught"):
        raise ManetError(f"{checkpoint} was taught, and takes whole recordings. Use `predict`.")
    predictor = Predictor(stored, torch.device("cpu"))
    if predictor.model.example_names:
        raise ManetError(f"{checkpoint} looks up examples with a KNNHead, which ONNX cannot hold.")
    predictor.model.precision = "fp32"
    scorer = ViewScorer(predictor.model, predictor.input)
    labels = {name: task.labels for name, task in predictor.tasks.items()}
    with replacing(out) as scratch:
        write_onnx(
            scorer, scratch, {"labels": json.dumps(labels), "inputs": json.dumps(stored.inputs)}
        )
        difference = largest_difference(scorer, scratch)
    for name, example in scorer.examples(1).items():
        print(f"{name}: {example.dtype} ({', '.join(['batch', *map(str, example.shape[1:])])})")
    print(f"Wrote {out}. Its scores in ONNX Runtime are within {difference:.1g} of PyTorch's.")
    return out
