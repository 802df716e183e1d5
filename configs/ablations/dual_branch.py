# Table 3, row 2: two branches that share only the backbone.
_base_ = "../manet_bold_bome.py"
model = dict(fusion=None, bridge_loss=None)
