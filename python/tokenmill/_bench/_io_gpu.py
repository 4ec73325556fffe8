"""The paths of `tokenmill bench io` that end in a GPU's memory."""

from __future__ import annotations

import random
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tokenmill import _native

if TYPE_CHECKING:
    from tokenmill._bench.result import Result

PATHS = ("copy", "cufile", "gpu_queue")


class Gpu(NamedTuple):
    device: str
    info: _native.GpuInfo
    gpu_cache: int
    host_cache: int

    @staticmethod
    def open(device: str, gpu_cache: int, host_cache: int) -> Gpu:
        return Gpu(device, _native.gpu_info(device), gpu_cache, host_cache)

    def describe(self, result: Result) -> None:
        result.settings |= {"gpu_cache": self.gpu_cache, "host_cache": self.host_cache}
        result.hardware |= {"gpu": self.info.name, "gpu_is_emulated": self.info.is_emulated}

    def time(
        self, files: Sequence[Path], path: str, block: int, depth: int, warm: int, seconds: float
    ) -> _native.DeviceReadFigures:
        way, seed = _native.ReadWay[path.upper()], random.getrandbits(64)
        caches = self.gpu_cache, self.host_cache
        return _native.time_device_reads(
            self.device, files, way, block, depth, warm, seconds, seed, *caches
        )


def shares(found: _native.DeviceReadFigures) -> dict[str, float]:
    """Of the time, and of the pages that were needed."""
    stats = found.stats
    pages = {name: getattr(stats, name) for name in ("gpu_hits", "merged_misses", "host_hits")}
    needed = sum(pages.values()) + stats.disk_reads
    hits = {name: count / needed for name, count in pages.items() if needed}
    return {"gpu_time": stats.gpu_seconds / found.reads.seconds} | hits


def joined_mode(so_far: dict[str, str] | None, stats: _native.ReadStats) -> dict[str, str]:
    """cuFile's mode over several measurements, which is direct only if each was."""
    latest = {"mode": stats.mode, "evidence": stats.evidence}
    if so_far is None or so_far["mode"] == stats.mode:
        return so_far or latest
    order = ["direct", "unknown", "compatibility", "mixed"]
    better, worse = sorted([so_far, latest], key=lambda each: order.index(each["mode"]))
    if (better["mode"], worse["mode"]) == ("direct", "compatibility"):
        return worse | {"mode": "mixed"}
    return worse
