"""The device, the precision, and how much fits in memory."""

from pathlib import Path
from typing import Any

import psutil
import torch

from selfreport.core.errors import SelfReportError
from selfreport.models.jobs import Budget

_GIB = 2**30


def best_device() -> torch.device:
    """CUDA or Apple's MPS where there is one, else the CPU."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def best_dtype(device: torch.device) -> str:
    """bfloat16 only where the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
    return "bfloat16" if native else "float32"


def choose_dtype(device: torch.device, config: Any, parameters: int) -> str:
    """A small model that was not saved in bfloat16 stays in float32: Pythia's logits do not survive the rounding."""
    return "float32" if config.dtype != torch.bfloat16 and parameters < 1e9 else best_dtype(device)


def free_memory(device: torch.device) -> int:
    """Bytes that can still be allocated."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    free = psutil.virtual_memory().available
    limit = Path("/sys/fs/cgroup/memory.max")  # in a container, psutil reports the host's memory
    if limit.exists() and (text := limit.read_text().strip()).isdigit():
        free = min(free, int(text) - psutil.Process().memory_info().rss)
    return free


def check_room(name: str, weights: int, device: torch.device) -> None:
    """Refuse a model that cannot fit, before downloading it."""
    needed, free = 1.15 * weights, free_memory(device)
    if needed > free:
        raise SelfReportError(
            f"{name} needs about {needed / _GIB:.1f} GiB, and the {device.type} has {free / _GIB:.1f} GiB free. "
            "Free some memory, choose a smaller model, or run it remotely."
        )


def size_batches(config: Any, weights: int, item_size: int, device: torch.device) -> Budget:
    """The largest batches that are still useful and that fit in half of the free memory."""
    heads = getattr(config, "num_attention_heads", 1)
    head_size = getattr(config, "head_dim", None) or config.hidden_size // heads
    cached = 2 * config.num_hidden_layers * (getattr(config, "num_key_value_heads", None) or heads) * head_size
    working = 32 * config.hidden_size + config.vocab_size
    room = free_memory(device) // 2
    if device.type == "cpu":
        # Past these sizes a CPU gains no speed, and the allocator returns each activation's pages to the system.
        room, tokens, rows = min(room, max(_GIB, weights * 3 // 4)), 3072 // item_size, 256
    else:
        tokens, rows = 16384, 1024
    return Budget(max(1, min(tokens, room // (working * item_size))), rows, max(1, room // (cached * item_size)))


def is_out_of_memory(error: BaseException) -> bool:
    """The CPU's allocator, MPS and NDIF say so only in words."""
    words = ("out of memory", "can't allocate memory", "OutOfMemoryError")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(word in str(error) for word in words)
