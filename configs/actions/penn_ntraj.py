# NTraj+ and a linear SVM on half of Penn Action's training clips, as in the paper's Table I.
_base_ = "penn_few_shot.py"

model = dict(
    backbone=dict(type="NTraj", plus=True, words=20), heads=dict(action=dict(type="SVMHead"))
)
dataset = dict(sources=[dict(type="PennAction", share=0.5)], adjacent=5, augment=None)
train_cfg = dict(passes=1)
