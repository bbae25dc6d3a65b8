"""Which device to train on, in what precision, and with which random numbers."""

import os
import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from clutrr_lib.errors import ClutrrError
from clutrr_lib.models.settings import Settings

CPU, GPU = torch.device("cpu"), torch.device("cuda")

KERNEL_CACHES = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")


def has_gpu() -> bool:
    return torch.cuda.is_available()


def choose_device(wanted: str = "auto") -> torch.device:
    """The GPU if it works, or else the CPU. Asking for the CPU never starts CUDA."""
    if wanted == "cpu":
        return CPU
    if not has_gpu():
        if wanted == "cuda":
            raise ClutrrError("device='cuda' was asked for, but PyTorch finds no GPU. Use device='auto'.")
        return CPU
    try:
        torch.ones(1, device=GPU).sum().item()
    except (RuntimeError, AssertionError) as error:  # such as a card that this build has no kernels for
        problem = f"PyTorch cannot compute on this GPU ({str(error).splitlines()[0]})"
        if wanted == "cuda":
            raise ClutrrError(f"{problem}. Install a build for this card, or use device='cpu'.") from error
        warnings.warn(f"{problem}, so the CPU is used.", stacklevel=1)
        return CPU
    return GPU


def device_name(device: torch.device) -> str:
    """For the record: `cpu`, or the GPU's make."""
    return torch.cuda.get_device_name() if device.type == "cuda" else "cpu"


def has_bfloat16() -> bool:
    """Whether PyTorch's LSTM can run in bfloat16 on this CPU at all, fast or not."""
    return not torch.backends.mkldnn.is_available() or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def choose_precision(wanted: str, device: torch.device) -> torch.dtype:
    """For `auto`, 16 bits only where the hardware has instructions for them; emulated, they are slower."""
    if wanted == "bfloat16" and device.type == "cpu" and not has_bfloat16():
        raise ClutrrError("precision='bfloat16' was asked for, but this CPU lacks it. Use precision='auto'.")
    if wanted == "float16" and device.type == "cpu":
        raise ClutrrError("precision='float16' is for a GPU. On a CPU, use precision='auto'.")
    if wanted != "auto":
        return getattr(torch, wanted)
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    return torch.bfloat16 if native else torch.float32


def mixed_precision(settings: Settings, device: torch.device) -> torch.autocast:
    """The context that training runs in. Predictions are made outside it, in full precision."""
    dtype = choose_precision(settings.precision, device)
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)


@contextmanager
def full_precision() -> Iterator[None]:
    """The context for predictions. Left alone, cuDNN computes an LSTM's float32 with 10 bits, not 23."""
    with torch.backends.cudnn.flags(enabled=torch.backends.cudnn.enabled, allow_tf32=False):
        yield


@contextmanager
def minding_memory() -> Iterator[None]:
    """Keep the CPU's kernel caches small, and report a full GPU in one line.

    PyTorch keeps a compiled kernel for each of 1,024 shapes. Our batches have ever new shapes, so in
    bfloat16 those would fill a gigabyte and save no time. It reads the sizes when it first needs a kernel.
    """
    unset = [name for name in KERNEL_CACHES if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "128"))
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise ClutrrError("The GPU is out of memory. Lower batch_size, or use device='cpu'.") from error
    finally:
        for name in unset:
            del os.environ[name]


def seed_everything(seed: int, device: torch.device = CPU) -> None:
    """Seed torch on the CPU and on this device, and Python and NumPy, which a user's model may draw on."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)


@contextmanager
def seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed everything inside the block, and give the caller's random numbers back afterwards."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    # Left to itself, fork_rng would start every GPU, which fails if the driver is too old.
    with torch.random.fork_rng([torch.cuda.current_device()] if device.type == "cuda" else []):
        seed_everything(seed, device)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums come out the same to the last bit only with the same number of threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
