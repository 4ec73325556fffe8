"""The machine that a benchmark runs on: its disk, its page cache and its description."""

from __future__ import annotations

import importlib.metadata
import os
import platform
import re
import signal
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tokenmill import Error


@contextmanager
def work_folder(parent: str | None, flag: str = "--tmp-dir") -> Iterator[Path]:
    """It is removed on SIGTERM too, as when a job's time is up."""
    try:
        folder = tempfile.TemporaryDirectory(prefix="tokenmill-bench-", dir=parent)
    except OSError as error:
        raise Error(
            f"{parent or 'the temporary folder'}: cannot write in it: {error.strerror}; "
            f"name another with {flag}"
        ) from None
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with folder as name:
            yield Path(name).resolve()
    finally:
        signal.signal(signal.SIGTERM, before)


def read_into_page_cache(paths: Iterable[Path]) -> None:
    """The engine leaves what it writes out of it, and the first to read would pay for that."""
    for path in paths:
        with path.open("rb", buffering=0) as file:
            while file.read(1 << 20):
                pass


def cpu_name() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else platform.machine()


def hardware(work: Path) -> dict[str, Any]:
    """`work` is where the benchmark keeps its data."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {
        "cpu": cpu_name(),
        "cpus": len(os.sched_getaffinity(0)),
        "memory_gib": round(memory / 2**30),  # The exact size differs from boot to boot.
        "file_system": _file_system(work),
    }


def versions(*packages: str) -> dict[str, str]:
    found = {name: importlib.metadata.version(name) for name in ("tokenmill", *packages)}
    return found | {"python": platform.python_version(), "linux": platform.release()}


def _file_system(folder: Path) -> str:
    kinds = {}
    for line in Path("/proc/self/mounts").read_bytes().splitlines():
        _, escaped, kind, *_ = line.split(b" ")
        place = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), escaped)
        kinds[Path(os.fsdecode(place))] = os.fsdecode(kind)
    return next((kinds[path] for path in (folder, *folder.parents) if path in kinds), "unknown")
