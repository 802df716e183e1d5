# Table 3, row 5.
_base_ = "../manet_bold_bome.py"
model = dict(bridge_loss=dict(epsilon=0.7))
