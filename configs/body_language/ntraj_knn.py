# Table IV: NTraj+ and KNN.
_base_ = "stage1.py"
model = dict(backbone=dict(type="NTraj", plus=True, words=20))
dataset = dict(adjacent=5)
