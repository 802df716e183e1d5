# Table V: a 1-D convolution in place of the LSTM.
_base_ = "stage2.py"
model = dict(backbone=dict(type="SequenceConv"))
