# Table 2: LMA elements from BoME alone. No emotion is scored, so BoLD's splits do not matter.
_base_ = ["lma.py", "schedule.py", "runtime.py"]

model = dict(heads=dict(lma=dict(type="LinearHead", dropout=0.5)))
dataset = dict(
    type="ClipDataset", root="data/BOLD_public", sources=[dict(type="BoME", hold_out_bold=False)]
)
