"""Reads into the GPU by copy, by cuFile and through the GPU's queue."""

import importlib.util
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tokenmill import _native
from tokenmill._bench import _io_gpu, io

from .bench import Bench, Timing

K, M = 1 << 10, 1 << 20


def verify(bench: Bench) -> Iterator[str]:
    """A measurement compares its first and last read with the CPU's, and raises if one differs."""
    files = [io.make_file(bench.work / name, M + 1000) for name in "ab"]
    gpu = _io_gpu.Gpu.open(bench.device, 256 * K, M)
    yield _verify_path(gpu, files, "copy")
    yield _verify_path(gpu, files, "gpu_queue")
    for tier, warm in [("gpu_hits", 256 * K), ("host_hits", M)]:
        shares = _io_gpu.shares(gpu.time(files, "gpu_queue", 4 * K, 64, warm, 0.05))
        assert shares[tier] == 1 if tier == "gpu_hits" else shares[tier] > 0.2, shares
    yield "gpu_queue's caches on the GPU and the host answer, with the right bytes"
    # It comes last, here and below, so that its failing or hanging costs no other result.
    yield _verify_path(gpu, files, "cufile")


def _verify_path(gpu: _io_gpu.Gpu, files: list[Path], path: str) -> str:
    # Odd blocks meet every alignment, and the last trial is longer than a part.
    for block, depth, warm in [(4 * K, 64, 0), (4099, 100, 0), (61, 500, 8 * K), (70_001, 130, M)]:
        found = gpu.time(files, path, block, depth, warm, 0.05)
        if found.refusal:
            assert path == "cufile", found.refusal
            return f"cufile was NOT checked: {found.refusal}"
    how = f", in {found.stats.mode} mode: {found.stats.evidence}" if path == "cufile" else ""
    return f"{path} equals the CPU's reads{how}"


def timings(bench: Bench) -> Iterator[Timing]:
    size = max(int(2048 * bench.scale), 4) * M
    files = [io.make_file(bench.work / "data", size)]
    gpu = _io_gpu.Gpu.open(bench.device, size // 32, size // 16)
    seconds = max(bench.scale, 0.02)

    def timings_of(path: str) -> Iterator[Timing]:
        for state, warm in [("cold", 0), ("warm", size // 8)]:
            for block, depth in [(4 * K, 64), (M, 16 if bench.scale == 1 else 1)]:
                found = gpu.time(files, path, block, depth, warm, seconds)
                if found.refusal:
                    return
                label = f"cufile ({found.stats.mode})" if path == "cufile" else path
                yield from _figures(
                    f"{label}, {state}, {depth} x {io.spelled(block)}", found, block
                )

    yield from timings_of("copy")
    yield from timings_of("gpu_queue")
    found = gpu.time(files, "gpu_queue", 4 * K, 64, gpu.gpu_cache, seconds)
    yield from _figures("gpu_queue, all on the GPU, 64 x 4K", found, 4 * K)
    if not gpu.info.is_emulated and importlib.util.find_spec("torch"):
        yield from _slowdowns(gpu, files)
    yield from timings_of("cufile")


def _figures(name: str, found: _native.DeviceReadFigures, block: int) -> Iterator[Timing]:
    reads = found.reads
    yield Timing(f"{name}: bandwidth", reads.reads * block / reads.seconds / 1e6, "MB/s")
    yield Timing(f"{name}: CPU", reads.cpu_seconds / reads.seconds, "cores")
    for measure, share in _io_gpu.shares(found).items():
        if share and measure != "merged_misses":
            yield Timing(f"{name}: {measure}", 100 * share, "%")


def _slowdowns(gpu: _io_gpu.Gpu, files: list[Path]) -> Iterator[Timing]:
    """Of matrix products, while a path reads as fast as it can."""
    import torch

    if not torch.cuda.is_available():
        return
    matrix = torch.randn(8192, 8192, dtype=torch.bfloat16, device=gpu.device)

    def seconds_for_products() -> float:
        began = time.perf_counter()
        for _ in range(300):
            product = matrix @ matrix
        product[0, 0].item()
        return time.perf_counter() - began

    seconds_for_products()
    for path in ("copy", "gpu_queue"):
        alone = seconds_for_products()
        with ThreadPoolExecutor(1) as pool:
            reading = pool.submit(gpu.time, files, path, 4 * K, 64, 0, alone + 2)
            time.sleep(0.5)
            beside = seconds_for_products()
            overlapped = not reading.done()
            reading.result()
        if overlapped:
            yield Timing(
                f"{path}: matrix products beside it take", 100 * beside / alone, "% of the time"
            )
