"""What differs from one kind of device to another."""

from __future__ import annotations

import gc
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import torch
from torch import Tensor

from tokenmill import Error, UsageError
from tokenmill._train import process_memory


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", name):
        raise UsageError(f"--device takes cpu, cuda, cuda:N or auto, not {name!r}")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= (count := torch.cuda.device_count()):
        raise Error(f"--device {name}: PyTorch finds {count or 'no'} GPU here; pass --device cpu")
    return device


def describe(device: torch.device) -> str:
    """What a run's last bits depend on."""
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)}, PyTorch {torch.__version__}"
    kind, threads = torch.backends.cpu.get_cpu_capability(), torch.get_num_threads()
    return f"CPU ({kind}, threads: {threads}), PyTorch {torch.__version__}"


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """On a GPU, sums are otherwise taken in any order. Running out of memory gets advice."""
    before = torch.are_deterministic_algorithms_enabled()
    if device.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True)
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error):
            raise Error(
                f"out of memory on {device}; lower --batch-size, --seq-len or the model's size"
            ) from None
        raise
    finally:
        if device.type == "cuda":
            torch.use_deterministic_algorithms(before)


def random_states(device: torch.device) -> dict[str, Tensor]:
    on_gpu = {"cuda": torch.cuda.get_rng_state(device)} if device.type == "cuda" else {}
    return {"cpu": torch.get_rng_state(), **on_gpu}


def set_random_states(states: dict[str, Tensor], device: torch.device) -> None:
    torch.set_rng_state(states["cpu"])
    if device.type == "cuda" and "cuda" in states:
        torch.cuda.set_rng_state(states["cuda"], device)


def reset_peak_memory(device: torch.device) -> int:
    """Returns what is held now."""
    gc.collect()
    if device.type == "cuda":
        torch.cuda.init()  # With an index, the next call doesn't do that itself.
        torch.cuda.reset_peak_memory_stats(device)
    else:
        with suppress(OSError):  # Some sandboxes can't.
            process_memory.reset_peak()
    return peak_memory(device)


def peak_memory(device: torch.device) -> int:
    """Of a GPU's tensors, or else of the whole process."""
    if device.type == "cuda":
        return int(torch.cuda.max_memory_allocated(device))
    return process_memory.peak()
