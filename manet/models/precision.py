"""Choosing between bf16 and fp32."""

import platform
from functools import cache

import torch

PRECISIONS = ("auto", "bf16", "fp32")


@torch.compiler.assume_constant_result
def uses_bf16(precision: str, device: torch.device) -> bool:
    return has_bf16(device.type) if precision == "auto" else precision == "bf16"


@cache
def has_bf16(device_type: str) -> bool:
    """Whether the hardware computes in bf16. PyTorch also emulates it, slower than fp32."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device_type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    native = not is_x86 or torch.cpu._is_avx512_bf16_supported()
    return native and torch.ops.mkldnn._is_mkldnn_bf16_supported()
