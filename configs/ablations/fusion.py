# Table 3, row 3: fusion without the Bridge loss.
_base_ = "../manet_bold_bome.py"
model = dict(bridge_loss=None)
