"""Times short steps in this process, and finds the memory that each takes."""

from __future__ import annotations

import gc
import os
import shutil
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from tokenmill._bench.result import Result
from tokenmill._train import process_memory

Step = Callable[[Path], int]  # It takes an empty folder, and returns the examples that it handled.
UNITS = {"duration_s": "s", "examples_per_second": "examples/s", "peak_memory_mb": "MB"}


def measure(result: Result, steps: Mapping[str, Step], repeats: int, work: Path) -> None:
    """A step's name starts those of its metrics. Each should have run once, for its imports."""
    # They take turns, so that a slow spell of the machine doesn't fall on one of them.
    for _ in range(repeats):
        for name, step in steps.items():
            for (key, unit), value in zip(UNITS.items(), run_once(step, work), strict=True):
                higher = key == "examples_per_second"
                result.add(f"{name}_{key}", value, unit=unit, higher_is_better=higher)


def run_once(step: Step, work: Path) -> tuple[float, float, float]:
    """The figures of UNITS."""
    (folder := work / "step").mkdir()
    try:
        before, start = _reset_peak(), time.perf_counter()
        examples = step(folder)
        seconds, gained = time.perf_counter() - start, process_memory.peak() - before
    finally:
        shutil.rmtree(folder)
    return seconds, examples / seconds, max(0, gained) / 1e6


def _reset_peak() -> int:
    """Returns the memory now held."""
    gc.collect(1)
    pa.default_memory_pool().release_unused()
    process_memory.reset_peak()
    return process_memory.peak()


@contextmanager
def quiet_and_serial() -> Iterator[None]:
    """Dirty rows would be warned of at each repeat. `tokenizers` gets one thread, as we do."""
    before = os.environ.get("TOKENIZERS_PARALLELISM")
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    gc.freeze()  # Or a collection in a step could go through all that the peers imported.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        gc.unfreeze()
        del os.environ["TOKENIZERS_PARALLELISM"]
        if before is not None:
            os.environ["TOKENIZERS_PARALLELISM"] = before
