"""Times random reads on each of the Loader's paths. docs/bench.md has the method."""

from __future__ import annotations

import os
import random
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from tokenmill import Error, _native
from tokenmill._bench import _io_gpu, _machine
from tokenmill._bench.result import Metric, Result

STATES = {"cold": "Cold: from the disk", "warm": "Warm: from the page cache"}
MOST_FILES = 64  # All are open at once.
WARM_BYTES = 256 << 20  # More than a processor's caches hold.
NEARLY_AS_FAST = 0.9


class Measure(NamedTuple):
    heading: str
    unit: str
    higher_is_better: bool
    scale: float  # From the unit to the heading's.


MEASURES = {
    "bandwidth": Measure("MB/s", "bytes/s", True, 1e-6),
    "iops": Measure("IOPS", "reads/s", True, 1),
    "latency_p50": Measure("Median latency, µs", "s", False, 1e6),
    "latency_p99": Measure("p99 latency, µs", "s", False, 1e6),
    "cpu_cores": Measure("CPU cores", "cores", False, 1),
}
GPU_MEASURES = {
    "gpu_time": Measure("GPU time, %", "share", False, 100),
    "gpu_hits": Measure("GPU hits, %", "share", True, 100),
    "merged_misses": Measure("Merged, %", "share", True, 100),
    "host_hits": Measure("Host hits, %", "share", True, 100),
}


class Settings(NamedTuple):
    io: Sequence[str]  # The paths, as the Loader's option names them.
    block_sizes: Sequence[int]
    depths: Sequence[int]
    seconds: float
    repeats: int


class Cell(NamedTuple):
    state: str
    block: int
    depth: int
    path: str

    def metric(self, measure: str) -> str:
        return f"{self.state}.{self.path}.{spelled(self.block)}.depth_{self.depth}.{measure}"


@dataclass
class IoResult(Result):
    recommended: dict[str, dict[str, Any]] = field(default_factory=dict)  # Loader's options.
    refused: dict[str, str] = field(default_factory=dict)  # Why a path has no figures.
    cold_share_from_device: float = 0
    modes: dict[str, dict[str, str]] = field(default_factory=dict)  # How a GPU's paths really read.

    def cells(self, state: str) -> list[Cell]:
        """Those that were measured."""
        grid = product(*(self.settings[name] for name in ("block_sizes", "depths", "io")))
        return [Cell(state, *place) for place in grid if place[2] not in self.refused]

    def of(self, cell: Cell, measure: str) -> Metric:
        return self.metrics[cell.metric(measure)]

    def label(self, path: str) -> str:
        """With what must be known to read its figures."""
        notes = [self.modes[path]["mode"]] if path in self.modes else []
        if path in _io_gpu.PATHS and self.hardware["gpu_is_emulated"]:
            notes.append("emulated")
        return f"{path} ({', '.join(notes)})" if notes else path


def spelled(size: int) -> str:
    return f"{size >> 20}M" if size % (1 << 20) == 0 else f"{size >> 10}K"


def make_file(path: Path, size: int) -> Path:
    """Random bytes, which no disk can compress; synced, or they could not leave the page cache."""
    try:
        with path.open("xb") as file:
            while left := size - file.tell():
                file.write(os.urandom(min(left, 1 << 20)))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise Error(
            f"{path}: cannot write it: {error.strerror}; lower --size, or name another --tmp-dir"
        ) from None
    return path


def largest_files(inputs: Sequence[str], least_bytes: int) -> list[Path]:
    sizes: dict[Path, int] = {}
    try:
        for given in map(Path, inputs):
            files = given.rglob("*") if stat.S_ISDIR(given.stat().st_mode) else [given]
            sizes |= {file.resolve(): file.stat().st_size for file in files if file.is_file()}
    except OSError as error:
        raise Error(
            f"{error.filename}: cannot read it: {error.strerror}; name local files or folders"
        ) from None
    found = [file for file in sorted(sizes) if sizes[file] >= least_bytes]
    if not found:
        raise Error(
            f"{inputs[0]}: no file given holds a block of {spelled(least_bytes)}; name larger "
            "files, or smaller --block-sizes"
        )
    return sorted(found, key=lambda file: -sizes[file])[:MOST_FILES]


def time_cell(files: Sequence[Path], cell: Cell, seconds: float) -> _native.ReadFigures:
    # With a fixed seed, a disk's own cache would have the blocks of the trial before.
    seed = random.getrandbits(64)
    warm_bytes = WARM_BYTES if cell.state == "warm" else 0
    path = _native.Io[cell.path.upper()]
    return _native.time_random_reads(files, path, cell.block, cell.depth, warm_bytes, seconds, seed)


def run(
    files: Sequence[Path],
    settings: Settings,
    tell: Callable[[str], None],
    gpu: _io_gpu.Gpu | None = None,
) -> IoResult:
    data = {"files": len(files), "bytes": sum(file.stat().st_size for file in files)}
    result = IoResult(
        "io", settings._asdict() | data, _machine.hardware(files[0]), _machine.versions()
    )
    if gpu:
        gpu.describe(result)
    cold_bytes = device_bytes = 0
    for repeat, state in product(range(settings.repeats), STATES):
        tell(f"Reading {state}, {repeat + 1} of {settings.repeats}")
        for cell in result.cells(state):
            if cell.path in result.refused:
                continue
            if gpu and cell.path in _io_gpu.PATHS:
                figures = _time_on_gpu(result, gpu, files, cell)
            elif (figures := time_cell(files, cell, settings.seconds)).fallbacks:
                result.refused[cell.path] = figures.fallbacks[0]
            if cell.path in result.refused:
                continue
            _add(result, cell, figures)
            if state == "cold":
                cold_bytes += figures.reads * cell.block
                device_bytes += min(figures.device_bytes, figures.reads * cell.block)
    if not result.cells("cold"):
        raise Error("; ".join(result.refused.values()))
    result.cold_share_from_device = device_bytes / cold_bytes
    if any(cell.path not in _io_gpu.PATHS for cell in result.cells("cold")):
        result.recommended = {state: recommend(result, state) for state in STATES}
    return result


def _time_on_gpu(
    result: IoResult,
    gpu: _io_gpu.Gpu,
    files: Sequence[Path],
    cell: Cell,
) -> _native.ReadFigures:
    """It adds the measures that only these paths have."""
    warm_bytes = WARM_BYTES if cell.state == "warm" else 0
    found = gpu.time(
        files, cell.path, cell.block, cell.depth, warm_bytes, result.settings["seconds"]
    )
    if found.refusal:
        result.refused[cell.path] = found.refusal
        return found.reads
    for name, value in _io_gpu.shares(found).items():
        _, unit, higher, _ = GPU_MEASURES[name]
        result.add(cell.metric(name), value, unit=unit, higher_is_better=higher)
    if cell.path == "cufile":
        result.modes[cell.path] = _io_gpu.joined_mode(result.modes.get(cell.path), found.stats)
    elif found.reads.fallbacks:
        result.modes[cell.path] = {"mode": "by pread", "evidence": found.reads.fallbacks[0]}
    return found.reads


def _add(result: Result, cell: Cell, figures: _native.ReadFigures) -> None:
    values = {
        "bandwidth": figures.reads * cell.block / figures.seconds,
        "iops": figures.reads / figures.seconds,
        "latency_p50": figures.median_latency,
        "latency_p99": figures.p99_latency,
        "cpu_cores": figures.cpu_seconds / figures.seconds,
    }
    for name, (_, unit, higher, _) in MEASURES.items():
        result.add(cell.metric(name), values[name], unit=unit, higher_is_better=higher)


def recommend(result: IoResult, state: str) -> dict[str, Any]:
    """Of the ways that are nearly the fastest at the smallest block, the one with the least CPU."""
    smallest = min(result.settings["block_sizes"])
    cells = [cell for cell in result.cells(state) if cell.block == smallest]
    cells = [cell for cell in cells if cell.path not in _io_gpu.PATHS]
    iops = {cell: result.of(cell, "iops").median for cell in cells}
    fast = [cell for cell in cells if iops[cell] >= NEARLY_AS_FAST * max(iops.values())]
    best = min(fast, key=lambda cell: result.of(cell, "cpu_cores").median / iops[cell])
    # From memory, the loader's one thread is never what training waits for.
    if state == "warm" or best.path == "io_uring" or best.depth == 1:
        return {"io": best.path}
    return {"io": best.path, "threads": best.depth, "prefetch": 2 * best.depth}
