"""The Loader on each path, from a shard that has just left the page cache."""

import os
import time
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import tokenmill
from benchmarks.parts import Section, Setting
from benchmarks.tables import number, table
from tokenmill._bench._loader_data import write_corpus

TOKENS = 500_000_000
SHARE_READ = 0.05  # So little that a row seldom finds its pages cached, as in a large corpus.
SEQ_LEN, BATCH_SIZE = 2048, 8
WAYS: list[dict[str, Any]] = [
    {"io": "mmap"},
    {"io": "pread"},
    {"io": "pread", "threads": 16, "prefetch": 32},
    {"io": "io_uring"},
]


def cold_run(corpus: Path, options: dict[str, Any], seed: int) -> tuple[float, float]:
    """Millions of tokens a second, and CPU seconds for a billion."""
    for path in corpus.glob("train/*"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    loader = tokenmill.Loader(corpus, SEQ_LEN, BATCH_SIZE, seed=seed, **options)
    wall, cpu = time.perf_counter(), time.process_time()
    batches = islice(loader, int(len(loader) * SHARE_READ))
    tokens = sum(batch["input_ids"].size for batch in batches)
    return tokens / 1e6 / (time.perf_counter() - wall), (time.process_time() - cpu) / tokens * 1e9


def run(setting: Setting, scale: float) -> Section:
    corpus = write_corpus(setting.work / "corpus", int(TOKENS * scale))
    repeats = [
        [cold_run(corpus, way, seed * len(WAYS) + i) for i, way in enumerate(WAYS)]
        for seed in range(setting.repeats)
    ]
    rows = [
        [
            ", ".join(f"{name}={value}" for name, value in way.items()),
            *(number(median(values)) for values in zip(*runs, strict=True)),
        ]
        for way, runs in zip(WAYS, zip(*repeats, strict=True), strict=True)
    ]
    header = ["Options", "M tokens/s", "CPU s for 1B tokens"]
    return Section(table("The Loader from a cold disk, shuffled globally", header, rows), [])
