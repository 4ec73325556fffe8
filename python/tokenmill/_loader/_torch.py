"""What the Loader asks of PyTorch. Only tensors import it: for the rest, it is there or unused."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any

from tokenmill import Error, UsageError
from tokenmill._extras import pip_install

Batch = dict[str, Any]


def distributed_place(process_group: Any = None) -> tuple[int, int]:
    """The rank and the world size."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        rank = distributed.get_rank(process_group)
        if rank < 0:
            raise UsageError("this process is not in process_group; pass the group that it is in")
        return rank, distributed.get_world_size(process_group)
    if process_group is not None:
        raise UsageError("process_group needs torch.distributed.init_process_group() first")
    # A launcher sets these to what the default group will have.
    rank, world_size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    return (int(rank), int(world_size)) if rank.isdecimal() and world_size.isdecimal() else (0, 1)


def worker_place() -> tuple[int, int] | None:
    """In a DataLoader's worker, its number and how many there are."""
    data = sys.modules.get("torch.utils.data")
    info = data.get_worker_info() if data else None
    return (info.id, info.num_workers) if info else None


def declare_iterable(kind: type) -> None:
    if dataset := getattr(sys.modules.get("torch.utils.data"), "IterableDataset", None):
        dataset.register(kind)


def tensor_maker(return_tensors: str, device: Any) -> Callable[[Batch], Batch] | None:
    """None if the NumPy arrays are what is wanted."""
    if return_tensors not in ("np", "pt"):
        raise UsageError(f'return_tensors must be "np" or "pt", not {return_tensors!r}')
    if return_tensors == "np":
        if device is not None:
            raise UsageError('device needs return_tensors="pt"')
        return None
    try:
        import torch
    except ImportError as error:
        asked = 'return_tensors="pt"' if device is None else "device"
        raise Error(f"{asked} needs PyTorch; run {pip_install('torch')}") from error
    if device is not None:
        try:
            torch.device(device)  # Tensor.to() would take True or a dtype too, and cast the ids.
        except (RuntimeError, TypeError) as error:
            raise UsageError(f'PyTorch knows no device {device!r}; a GPU is "cuda"') from error

    def to_tensors(batch: Batch) -> Batch:
        for name, value in batch.items():
            if not isinstance(value, int):  # As max_seqlen is.
                tensor = torch.from_numpy(value)
                batch[name] = tensor if device is None else tensor.to(device)
        return batch

    return to_tensors
