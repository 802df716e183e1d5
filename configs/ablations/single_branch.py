# Table 3, row 1: Video Swin on BoLD's emotions alone.
_base_ = "../manet_bold_bome.py"
model = dict(heads=dict(lma=None), fusion=None, bridge_loss=None)
