# Table 3, row 7: MANet itself.
_base_ = "../manet_bold_bome.py"
model = dict(bridge_loss=dict(epsilon=0.9))
