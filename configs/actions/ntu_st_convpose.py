# Pretraining ST-ConvPose on NTU RGB+D 60, from MMAction2's skeleton file, for Table III.
_base_ = "penn_st_convpose.py"

model = dict(tasks=dict(action=dict(labels=[f"A{number:02d}" for number in range(1, 61)])))
dataset = dict(
    root="data/skeleton",
    sources=[dict(type="SkeletonPickle", file="ntu60_3d.pkl", train="xsub_train", val="xsub_val")],
)
train_dataloader = dict(batch_size=128, num_workers=8)
