# Table IV: NTraj+ and an SVM, which learns background from the gaps of a complete coding.
_base_ = "ntraj_knn.py"
model = dict(heads=dict(upper=dict(type="SVMHead"), lower=dict(type="SVMHead")))
dataset = dict(sources=[dict(_base_.interviews, type="Intervals", complete=True, uncoded=0)])
