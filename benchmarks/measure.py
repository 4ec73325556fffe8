"""Times one whole process, with any that it starts."""

import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tokenmill._bench._machine import cpu_name
from tokenmill._bench.pipeline import process_tree

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "build/release/benchmarks"
_LAUNCH_SECONDS = 0.03  # Before the launcher starts its clock.


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_bytes: float


class Failed(SystemExit):
    """A command failed. Unless it is caught, the benchmark ends with what the command said."""


class Stopped(Failed):
    """A command reached its time limit."""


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


def describe_machine() -> str:
    return f"{cpu_name()}, {len(usable_cpus())} CPUs, Python {platform.python_version()}"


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


def measure(command: list[str], workers: int, limit: float | None = None) -> Measurement:
    """The memory is that of the largest process. It is stopped after `limit` seconds."""
    timer = ["timeout", "--signal=KILL", f"{limit + _LAUNCH_SECONDS:.3f}"] if limit else []
    result = subprocess.run(
        timer + launched(command, workers), cwd=ROOT, check=False, capture_output=True, text=True
    )
    if limit and result.returncode == -signal.SIGKILL:
        raise Stopped(f"{shlex.join(command)} did not end in {limit:.2f} s")
    if result.returncode != 0:
        raise Failed(f"{shlex.join(command)} failed:\n{result.stderr}")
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
