# Table IV: a frozen ST-ConvPose and KNN. `pretrained` may be a last.pth of ntu_st_convpose.
_base_ = "stage1.py"
model = dict(
    backbone=dict(type="STConvPose", size=64, pretrained="timm/resnet50.a1_in1k", frozen=True)
)
dataset = dict(adjacent=5)
