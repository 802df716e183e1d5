# Table 3, row 4: the Bridge loss without its threshold.
_base_ = "../manet_bold_bome.py"
model = dict(bridge_loss=dict(epsilon=None))
