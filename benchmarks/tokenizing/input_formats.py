"""What compressed and Parquet inputs cost, beside plain JSONL and decoding alone."""

import gzip
import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks import corpus
from benchmarks.measure import PROGRAMS, Measurement, measure
from benchmarks.tables import number, table, times
from benchmarks.targets import Target
from benchmarks.tokenizing.bench import Bench, Report

FORMATS = ("zstd", "gzip", "parquet")
_GROUP_ROWS = 10_000
_DECODE_PARQUET = """
import sys, pyarrow.parquet as pq
file = pq.ParquetFile(sys.argv[1], buffer_size=1 << 20, pre_buffer=False)
for _ in file.iter_batches(256, columns=["text"], use_threads=False):
    pass
"""


@dataclass(frozen=True)
class FormatCost:
    """Medians, in CPU seconds."""

    name: str
    workers: int
    plain: float
    decoding: float
    run: float
    busy: float  # The share of the workers' cores that the run used, from start to exit.

    def ratio(self) -> float:
        return self.run / (self.plain + self.decoding)


def _row_groups(plain: Path) -> Iterator[list[str]]:
    lines = corpus.lines_of((plain,))
    while group := [json.loads(line)["text"] for line in islice(lines, _GROUP_ROWS)]:
        yield group


def store_as(name: str, plain: Path, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if name == "gzip":  # At its usual level, where pyarrow takes the highest.
        with plain.open("rb") as file, gzip.open(path, "wb", compresslevel=6) as packed:
            shutil.copyfileobj(file, packed, 1 << 20)
    elif name == "parquet":
        with pq.ParquetWriter(path, pa.schema({"text": pa.string()})) as writer:
            for texts in _row_groups(plain):
                writer.write_table(pa.table({"text": texts}))
    else:
        with plain.open("rb") as file, pa.CompressedOutputStream(str(path), name) as packed:
            shutil.copyfileobj(file, packed, 1 << 20)


def _decoding_command(name: str, path: Path) -> list[str]:
    """With the library that tokenmill uses, since a slower one would flatter it."""
    if name == "parquet":
        return [sys.executable, "-c", _DECODE_PARQUET, str(path)]
    return [str(PROGRAMS / "decompress"), str(path)]


def _cpu(runs: list[Measurement]) -> float:
    return median(run.cpu_seconds for run in runs)


def _costs(bench: Bench, model: str) -> Iterator[FormatCost]:
    """Each input is one file, which is the hard case for keeping the workers busy."""
    comparison, workers = bench.comparison(model), bench.workers

    def prepare(path: Path) -> Measurement:
        return comparison.run(comparison.ours, (path,), workers)

    (plain,) = corpus.concatenate(bench.files(corpus.WHOLE_CORPUS), bench.work / "plain.jsonl")
    for name in FORMATS:
        path = bench.work / f"input.{name}"
        store_as(name, plain, path)
        # In turns, so that a busy spell falls on all three.
        rounds = [
            (prepare(plain), measure(_decoding_command(name, path), 1), prepare(path))
            for _ in range(bench.repeats)
        ]
        plains, decodings, runs = map(list, zip(*rounds, strict=True))
        busy = median(run.cpu_seconds / run.seconds for run in runs) / workers
        yield FormatCost(name, workers, _cpu(plains), _cpu(decodings), _cpu(runs), busy)
        path.unlink()
    plain.unlink()


def formats(bench: Bench) -> Iterator[Report]:
    header = ["Input", "Plain JSONL", "Decoding alone", "Run", "Run / both", "Cores busy"]
    for model in bench.models(["gpt2"])[:1]:
        costs, rows, targets = list(_costs(bench, model)), [], []
        for cost in costs:
            seconds = map(number, (cost.plain, cost.decoding, cost.run))
            rows.append([cost.name, *seconds, times(cost.ratio()), f"{cost.busy:.0%}"])
            name = f"CPU time of {cost.name} input against plain plus decoding"
            targets.append(Target(name, cost.ratio(), "x", 1.15, at_least=False))
        title = f"CPU seconds by input: {model}, --workers {bench.workers}"
        yield Report([table(title, header, rows)], targets, costs)
