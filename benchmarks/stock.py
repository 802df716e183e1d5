"""The rival: MANet from MMAction2's own Swin, heads, decord pipeline and mmengine's Runner.

`runs.py` starts it as `python benchmarks/stock.py JOB.pickle`. The rows and each person's boxes
come ready in that file, so reading tables and joints costs this side nothing.
"""

import pickle
import sys
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmaction.datasets import transforms as mm
from mmaction.models import ActionDataPreprocessor, I3DHead, SwinTransformer3D
from mmengine.dataset import BaseDataset, Compose
from mmengine.evaluator import DumpResults
from mmengine.model import BaseModel
from mmengine.runner import Runner
from torch import Tensor, nn

from manet.models.losses.bridge import bridge_loss
from manet.models.losses.masked import MaskedBCELoss

Item = dict[str, Any]
MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


def clip_pipeline(training: bool, crops: int = 3) -> Compose:
    """From a `filename`, a `start_index`, and `boxes` for each frame of the range."""
    augment = [mm.RandomResizedCrop((0.5, 1.0)), mm.Resize((224, 224), False), mm.Flip()]
    views = [mm.ThreeCrop(224)] if crops == 3 else []
    return Compose(
        [
            mm.DecordInit(num_threads=1),
            lambda item: item | {"total_frames": len(item["boxes"]), "modality": "RGB"},
            mm.SampleFrames(48, 2, num_clips=1 if training else 4, test_mode=not training),
            mm.DecordDecode(),
            _crop_person,
            *(augment if training else [mm.Resize((224, 224), False), *views]),
            mm.FormatShape("NCTHW"),
            mm.PackActionInputs(meta_keys=("emotion", "lma")),
        ]
    )


def _crop_person(item: Item) -> Item:
    # MMAction2 has no such step. Slicing is the cheapest that one could be.
    pairs = zip(item["imgs"], item["boxes"][item["frame_inds"] - item["start_index"]], strict=True)
    images = [image[y : y + h, x : x + w] for image, (x, y, w, h) in pairs]
    return item | {"imgs": images, "img_shape": images[0].shape[:2]}


class Rows(BaseDataset):
    def __init__(self, rows: list[Item], pipeline: Compose) -> None:
        self.rows = rows
        super().__init__(pipeline=[pipeline], metainfo={"name": "BoLD"})

    def load_data_list(self) -> list[Item]:
        return self.rows


class StockMANet(BaseModel):
    def __init__(self, arch: Any, bf16: bool) -> None:
        super().__init__(ActionDataPreprocessor(MEAN, STD, format_shape="NCTHW"))
        self.bf16 = bf16
        self.backbone = SwinTransformer3D(arch, pretrained2d=False, drop_path_rate=0.3)
        self.lma_stage, self.lma_norm = deepcopy((self.backbone.layers[3], self.backbone.norm3))
        width = self.backbone.num_features[3]
        self.heads = nn.ModuleDict({"emotion": I3DHead(26, width), "lma": I3DHead(10, width)})

    def logits(self, clips: Tensor) -> dict[str, Tensor]:
        swin = self.backbone
        with torch.autocast(clips.device.type, torch.bfloat16, enabled=self.bf16):
            x = swin.patch_embed(clips)
            for stage in swin.layers[:3]:
                x = stage(x.contiguous()).permute(0, 4, 1, 2, 3)
            emotion, lma = (
                norm(stage(x.contiguous())).permute(0, 4, 1, 2, 3).float()
                for stage, norm in ((swin.layers[3], swin.norm3), (self.lma_stage, self.lma_norm))
            )
        return {"emotion": self.heads["emotion"](emotion + lma), "lma": self.heads["lma"](lma)}

    def forward(self, inputs: Tensor, data_samples: list[Any], mode: str) -> Any:
        if mode == "predict":
            # As `max_testing_views` does: twelve views at once would not fit a CPU's memory.
            views = inputs[0].split(len(inputs[0]) if inputs.is_cuda else 1)
            emotions = torch.cat([self.logits(some)["emotion"] for some in views])
            return [{"emotion": emotions.sigmoid().mean(0)}]
        logits, losses = self.logits(inputs.flatten(0, 1)), {}
        for name, weight in (("emotion", 1), ("lma", 0.25)):
            labels = torch.from_numpy(np.stack([sample.get(name) for sample in data_samples]))
            losses[f"loss_{name}"] = weight * MaskedBCELoss()(
                logits[name], labels.to(inputs.device)
            )
        evidence = torch.stack([part.amax(1) for part in logits["lma"].split([4, 6], 1)], 1)
        sad_and_happy = logits["emotion"][:, [21, 6]]
        return losses | {"loss_bridge": 0.1 * bridge_loss(sad_and_happy, evidence, 0.9)}

    def load_ours(self, path: Path) -> None:
        names = {
            "heads.emotion.tail.norm": "backbone.norm3",
            "heads.emotion.tail": "backbone",
            "heads.lma.tail.norm": "lma_norm",
            "heads.lma.tail.layers.3": "lma_stage",
            ".fc.": ".fc_cls.",
        }
        weights = {key: value for key, value in self.state_dict().items() if "_index" in key}
        for key, value in torch.load(path)["state_dict"].items():
            for ours, theirs in names.items():
                key = key.replace(ours, theirs)
            weights[key] = value
        self.load_state_dict(weights)


def run(job: Item) -> None:
    model, training = StockMANet(job["arch"], job["precision"] == "bf16"), "epochs" in job
    loader = dict(
        dataset=Rows(job["rows"], clip_pipeline(training, job.get("crops", 3))),
        sampler=dict(type="DefaultSampler", shuffle=training),
        batch_size=job.get("batch", 1),
        num_workers=job["workers"],
        persistent_workers=True,
    )
    common = dict(
        work_dir=str(job["work_dir"]),
        env_cfg=dict(mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0)),
        default_hooks=dict(logger=dict(type="LoggerHook", interval=job["log_every"])),
        log_processor=dict(window_size=job["log_every"]),
        visualizer=dict(type="Visualizer", vis_backends=[dict(type="LocalVisBackend")]),
    )
    if training:
        optimizer = dict(type="SGD", lr=job["lr"], momentum=0.9, weight_decay=1e-4)
        Runner(
            model,
            train_dataloader=loader,
            optim_wrapper=dict(optimizer=optimizer, clip_grad=dict(max_norm=40)),
            train_cfg=dict(by_epoch=True, max_epochs=job["epochs"]),
            **common,
        ).train()
    else:
        model.load_ours(job["checkpoint"])
        dump = [DumpResults(str(job["work_dir"] / "scores.pkl"))]
        Runner(model, test_dataloader=loader, test_cfg={}, test_evaluator=dump, **common).test()


if __name__ == "__main__":
    run(pickle.loads(Path(sys.argv[1]).read_bytes()))
