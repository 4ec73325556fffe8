"""Batches that are made on a GPU, and reach PyTorch by DLPack. docs/gpu-loader.md is the manual."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from tokenmill import Error, UsageError, _native
from tokenmill._loader import _torch
from tokenmill._loader._torch import Batch
from tokenmill._text import warn_caller

# The values of `io` that need a GPU.
GPU_IO = ("resident", "cufile", "gpu_queue")

_Result = TypeVar("_Result")


class GpuFeed:
    """It starts CUDA only when attached, so that DataLoader workers can still be forked."""

    def __init__(self, index: int | None, io: str | None) -> None:
        self._index = index  # None for PyTorch's current device.
        self._io = io
        self._attached: int | None = None
        self._has_given_up = False
        if _is_emulated():
            return
        import torch

        if (index or 0) >= (count := torch.cuda.device_count()):
            raise Error(
                f"no GPU cuda:{index or 0}: PyTorch finds {count or 'none'} here; check the NVIDIA "
                "driver, CUDA_VISIBLE_DEVICES and that torch has CUDA, or leave the device out"
            )

    def check_worker(self) -> None:
        """In a DataLoader's worker."""
        import torch

        if self._io:
            raise UsageError(f'io="{self._io}" needs no DataLoader workers; pass num_workers=0')
        if getattr(torch.cuda, "_is_in_bad_fork", bool)():
            raise UsageError(
                "a DataLoader's forked workers can't use the GPU; pass num_workers=0, or leave the "
                "Loader's device out and move its tensors with .to()"
            )

    def attach(self, native: _native.Loader | _native.Stream) -> int | None:
        """The GPU's index, or None if the batches have to be made on the CPU and copied."""
        if _torch.worker_place():
            if self._io:
                self.check_worker()
            return None  # Only PyTorch's own memory can be sent to another process.
        if self._has_given_up:
            return None
        index = _current_index() if self._index is None else self._index
        if index != self._attached:
            native.step()  # A closed stream raises here, where it is not taken for the GPU's fault.
            self._attached = None
            route = _native.GpuRoute[(self._io or "copy").upper()]
            arguments = [route] if isinstance(native, _native.Loader) else []
            try:
                _with_room(native.use_gpu, f"cuda:{index}", *arguments)
            except Error as error:
                if self._io:
                    raise
                self._has_given_up = True
                reason = str(error).partition("; ")[0]
                warn_caller(
                    f"batches are made on the CPU and then copied, which is slower: {reason}"
                )
                return None
            self._attached = index
        return index

    def batches(self, native: _native.Loader | _native.Stream) -> Iterator[Batch] | None:
        index = self.attach(native)
        return None if index is None else _tensors(native.next_on_gpu, _stream_finder(index))


def delivery(
    return_tensors: str | None, device: Any, io: str | None = None
) -> tuple[Callable[[Batch], Batch] | None, GpuFeed | None]:
    """What turns the CPU's arrays into the wanted tensors, and what makes those on a GPU."""
    name = _cuda_name(device)
    if return_tensors is None:
        return_tensors = "np" if device is None else "pt"
    if name is None:
        if io:
            raise UsageError(f'io="{io}" needs device="cuda"')
        return _torch.tensor_maker(return_tensors, device), None
    if not (found := re.fullmatch(r"cuda(?::(0|[1-9][0-9]{0,2}))?", name)):
        raise UsageError(f'a GPU\'s name is "cuda" or "cuda:N", not {name!r}')
    to_tensors = _torch.tensor_maker(return_tensors, "cpu" if _is_emulated() else name)
    return to_tensors, GpuFeed(None if found[1] is None else int(found[1]), io)


def read_stats(native: _native.Loader) -> dict[str, Any]:
    """Nothing, unless the GPU reads the files."""
    if (found := native.gpu_read_stats()) is None:
        return {}
    mode, read_bytes, gpu_hits, host_hits, disk_reads = found
    stats = {"read_mode": mode, "read_bytes": read_bytes}
    if mode != "gpu_queue":
        return stats
    return stats | {
        "gpu_hit_rate": gpu_hits / max(gpu_hits + host_hits + disk_reads, 1),
        "host_hit_rate": host_hits / max(host_hits + disk_reads, 1),
    }


def _with_room(call: Callable[..., _Result], *arguments: Any) -> _Result:
    """PyTorch keeps the memory of freed tensors, which after a few steps may be all there is."""
    try:
        return call(*arguments)
    except Error as error:
        if not re.search("out of memory|MiB free", str(error)):
            raise
    import torch

    torch.cuda.empty_cache()
    return call(*arguments)


def _tensors(
    next_on_gpu: Callable[[int], Batch | None], current_stream: Callable[[], int]
) -> Iterator[Batch]:
    """The stream is named once a batch, where __dlpack__ would be asked for each tensor."""
    from torch import from_dlpack

    while (batch := _with_room(next_on_gpu, current_stream())) is not None:
        for name, value in batch.items():
            if name != "max_seqlen":
                batch[name] = from_dlpack(value)
        yield batch


def _cuda_name(device: Any) -> str | None:
    if type(device) is int:  # To PyTorch, that is a device of the machine's own kind.
        with suppress(ImportError, RuntimeError):
            import torch

            if torch.device(device).type != "cuda":
                return None
        return f"cuda:{device}"
    return str(device) if str(device).startswith("cuda") else None


def _is_emulated() -> bool:
    """PyTorch knows nothing of the emulator, whose memory is the CPU's."""
    return os.environ.get("TOKENMILL_EMULATE_GPU") == "1"


def _current_index() -> int:
    import torch

    return 0 if _is_emulated() else int(torch.cuda.current_device())


def _stream_finder(index: int) -> Callable[[], int]:
    import torch

    if _is_emulated():
        return lambda: 0
    torch.cuda.init()
    # The public way makes a Python object each time, which takes as long as a resident step.
    if raw_stream := getattr(torch._C, "_cuda_getCurrentRawStream", None):
        return partial(raw_stream, index)
    return lambda: torch.cuda.current_stream(index).cuda_stream
