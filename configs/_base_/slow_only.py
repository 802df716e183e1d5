# PoseC3D's network: SlowOnly-R50 over heatmaps of COCO's 17 joints, with 512 channels out.
slow_only = dict(
    type="mmaction.ResNet3dSlowOnly",
    depth=50,
    in_channels=17,
    base_channels=32,
    num_stages=3,
    stage_blocks=(3, 4, 6),
    out_indices=(2,),
    conv1_stride_s=1,
    pool1_stride_s=1,
    inflate=(0, 1, 1),
    spatial_strides=(2, 2, 2),
    temporal_strides=(1, 1, 2),
    dilations=(1, 1, 1),
)
