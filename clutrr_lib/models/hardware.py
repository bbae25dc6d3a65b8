"""Which device to train on, and in what precision."""

import torch

from clutrr_lib.errors import ClutrrError
from clutrr_lib.models.settings import Settings


def choose_device(wanted: str = "auto") -> torch.device:
    if wanted == "cuda" and not torch.cuda.is_available():
        raise ClutrrError("device='cuda' was asked for, but PyTorch finds no GPU. Use device='auto'.")
    return torch.device("cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu")


def device_name(wanted: str) -> str:
    """For the record: `cpu`, or the GPU's make."""
    return torch.cuda.get_device_name() if choose_device(wanted).type == "cuda" else "cpu"


def has_bfloat16() -> bool:
    """Whether PyTorch's LSTM can run in bfloat16 on this CPU at all, fast or not."""
    return not torch.backends.mkldnn.is_available() or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def choose_precision(wanted: str, device: torch.device) -> torch.dtype:
    """For `auto`, 16 bits only where the hardware has instructions for them; emulated, they are slower."""
    if wanted == "bfloat16" and device.type == "cpu" and not has_bfloat16():
        raise ClutrrError("precision='bfloat16' was asked for, but this CPU lacks it. Use precision='auto'.")
    if wanted != "auto":
        return getattr(torch, wanted)
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    return torch.bfloat16 if native else torch.float32


def mixed_precision(settings: Settings) -> torch.autocast:
    """The context that training runs in. Predictions are made outside it, in full precision."""
    device = choose_device(settings.device)
    dtype = choose_precision(settings.precision, device)
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)
