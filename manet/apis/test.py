"""`test`: a checkpoint's scores and metrics on a split."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from manet.engine.assemble import build_loader, build_parts, build_runner
from manet.engine.checkpoint import Checkpoint
from manet.engine.compatibility import require_same_inputs
from manet.engine.config import PathLike, load_config
from manet.engine.launch import from_rank_0, launched
from manet.engine.validation import TaskMetrics
from manet.errors import ManetError
from manet.evaluation.run_folders import RESULTS, SCORES, origin_of
from manet.io.files import relative_place
from manet.io.guard import digest, require_replaceable


def test(
    config: PathLike,
    checkpoint: PathLike,
    *,
    data_root: PathLike | None = None,
    work_dir: PathLike | None = None,
    cache_dir: PathLike | None = None,
    device: str | None = None,
    split: str = "val",
    cfg_options: Mapping[str, Any] | None = None,
    launcher: str | None = None,
) -> dict[str, float]:
    """Score the 'val' or the 'test' split, and return the metrics by name.

    Writes scores.csv, labels.csv, per_class.csv, metrics.json and source.json to `work_dir`. By
    default that is the checkpoint's folder, or its test/ for that split. The other arguments are
    those of `train`.
    """
    if split not in ("val", "test"):
        raise ManetError(f"--split must be val or test, not {split}.")
    cfg = load_config(config, cfg_options, data_root, cache_dir)
    stored = Checkpoint.read(checkpoint)
    folder = Path(work_dir or stored.path.parent / ("test" if split == "test" else ""))
    require_same_inputs(stored, cfg.dataset, cfg_options or {})
    earlier = origin_of(folder / SCORES)
    if (other := earlier.get("split", split)) != split:
        raise ManetError(f"{folder} holds the scores of {other}. Choose another --work-dir.")
    # Results from before the guard listed them cannot be told from corrected ones, so all are kept.
    set_aside = "checkpoint" in earlier and "sha256" not in earlier
    if not set_aside:
        require_replaceable((folder / name for name in RESULTS), "--work-dir")
    origin = {key: stored.progress[key] for key in ("epoch", "seed")} | {"split": split}
    origin |= {"checkpoint": str(stored.path.absolute()), "sha256": digest(stored.path)}
    origin["checkpoint_relative"] = relative_place(stored.path, folder)
    cfg.merge_from_dict({"work_dir": str(folder), "randomness.seed": stored.progress["seed"]})
    with launched(cfg, launcher, device) as place:
        parts = build_parts(cfg, [split], stored, place.device)
        task_metrics = TaskMetrics(parts.datasets[split], parts.model, cfg)
        runner = build_runner(
            cfg,
            parts,
            place,
            test_dataloader=build_loader(cfg, parts.datasets[split], place.device),
            test_cfg={},
            test_evaluator=task_metrics.evaluator(),
        )
        metrics = runner.test()
        if predictions := task_metrics.predictions:  # on rank 0
            metrics = predictions.metrics | metrics
            runner.logger.info(predictions.write(folder, metrics, origin, set_aside))
        return from_rank_0(metrics)
