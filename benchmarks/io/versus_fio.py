"""Random O_DIRECT reads of one file by one thread, each block once, in turns with fio."""

import json
import random
import subprocess
from itertools import product
from pathlib import Path
from statistics import median

from benchmarks.parts import Section, Setting
from benchmarks.tables import number, table
from benchmarks.targets import Target
from tokenmill._bench import io

FILE_BYTES = 4 << 30
SECONDS = 0.4
# Both read for this share longer first, untimed: fio faults its buffers in with its first reads.
RAMP = 0.5
BLOCKS = (4 << 10, 64 << 10, 1 << 20)
DEPTHS = (1, 32, 128)


def ours(file: Path, cell: io.Cell, seconds: float) -> tuple[float, float]:
    """Reads a second, and CPU cores."""
    io.time_cell([file], cell, RAMP * seconds)
    figures = io.time_cell([file], cell, seconds)
    if figures.fallbacks:
        raise SystemExit(figures.fallbacks[0])
    return figures.reads / figures.seconds, figures.cpu_seconds / figures.seconds


def fio(file: Path, cell: io.Cell, seconds: float, batched: bool) -> tuple[float, float]:
    options = {
        "name": "peer",
        "filename": file.name,  # In a path, fio would take a colon for a separator.
        "rw": "randread",
        "ioengine": "io_uring",
        "direct": 1,
        "bs": cell.block,
        "iodepth": cell.depth,
        "ramp_time": f"{round(1000 * RAMP * seconds)}ms",
        "runtime": f"{round(1000 * seconds)}ms",
        "randrepeat": 0,
        "randseed": random.getrandbits(31),
        "output-format": "json",
    }
    if batched:
        options |= {"iodepth_batch_submit": cell.depth, "iodepth_batch_complete_max": cell.depth}
    command = ["fio", "--readonly", *(f"--{name}={value}" for name, value in options.items())]
    job = json.loads(subprocess.check_output(command, cwd=file.parent))["jobs"][0]
    return job["read"]["iops"], (job["usr_cpu"] + job["sys_cpu"]) / 100


def run(setting: Setting, scale: float) -> Section:
    file = io.make_file(setting.work / "random", int(FILE_BYTES * scale))
    seconds = SECONDS * scale
    rows, shares = [], []
    for block, depth in product(BLOCKS, DEPTHS):
        cell = io.Cell("cold", block, depth, "io_uring")
        # fio counts at its better: one request a system call, as by default, or many.
        ways = (False, True) if depth > 1 else (False,)
        repeats = [
            [ours(file, cell, seconds), *(fio(file, cell, seconds, way) for way in ways)]
            for _ in range(setting.repeats)
        ]
        own, *peers = (
            (median(iops for iops, _ in runs), median(cores for _, cores in runs))
            for runs in zip(*repeats, strict=True)
        )
        peer = max(peers)
        shares.append(100 * own[0] / peer[0])
        figures = (own[0], peer[0], own[0] * block / 1e6, shares[-1], own[1], peer[1])
        rows.append([io.spelled(block), str(depth), *map(number, figures)])
    file.unlink()
    version = subprocess.check_output(["fio", "--version"], text=True).strip()
    header = ["Block", "Depth", "IOPS", "fio's", "MB/s", "% of fio", "CPU cores", "fio's"]
    target = Target("io_uring against fio, at the worst setting", min(shares), "%", 90, True)
    return Section(table(f"io_uring with O_DIRECT, beside {version}", header, rows), [target])
