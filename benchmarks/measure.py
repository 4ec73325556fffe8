"""Times one whole process, with any that it starts."""

import os
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tokenmill.bench.pipeline import process_tree

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_bytes: float


def usable_cpus() -> list[int]:
    """One CPU of each core first, so that two workers don't share a core if they needn't."""
    seen: Counter[str] = Counter()
    rank = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        core = siblings.read_text() if siblings.exists() else str(cpu)
        rank[cpu] = seen[core]
        seen[core] += 1
    return sorted(rank, key=rank.__getitem__)


@contextmanager
def empty_folder(path: Path) -> Iterator[Path]:
    """A folder for one run. Earlier writes and deletions reach the disk before the run starts."""
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    os.sync()
    try:
        yield path
    finally:
        shutil.rmtree(path)


def launched(command: list[str], workers: int) -> list[str]:
    """The command with only `workers` CPUs, whatever threads it starts. It prints a Measurement."""
    settings = [
        f"RAYON_NUM_THREADS={workers}",
        f"TOKENIZERS_PARALLELISM={'true' if workers > 1 else 'false'}",
        "OPENBLAS_NUM_THREADS=1",  # Otherwise importing NumPy starts threads that spin.
        "PYTHONDONTWRITEBYTECODE=",
    ]
    cpus = ",".join(map(str, usable_cpus()[:workers]))
    launcher = [sys.executable, "-I", "-S", str(ROOT / "benchmarks/launcher.py"), cpus]
    return ["env", *settings, *launcher, *command]


def measure(command: list[str], workers: int) -> Measurement:
    """The memory is that of the largest process."""
    result = subprocess.run(
        launched(command, workers), cwd=ROOT, check=False, capture_output=True, text=True
    )
    if result.returncode != 0:
        sys.exit(f"{shlex.join(command)} failed:\n{result.stderr}")
    return Measurement(*map(float, result.stdout.split()))


def measure_tree(command: list[str], workers: int, log: Path) -> Measurement:
    """The memory is that of all its processes together."""
    os.sync()  # Or this run would wait for the writes of the one before.
    usage = process_tree.measure(launched(command, workers), ROOT, log)
    said = log.read_text(errors="replace")
    if usage.status != 0:
        sys.exit(f"{shlex.join(command)} failed:\n{said}")
    seconds, cpu_seconds, largest = map(float, said.split()[-3:])
    return Measurement(seconds, cpu_seconds, max(usage.peak_bytes, largest))  # Samples can miss it.
