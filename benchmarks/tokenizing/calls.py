"""The Python API: `Tokenizer.load`, and `encode_batch` against gigatoken's."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import corpus, models
from benchmarks.corpus import Files
from benchmarks.measure import measure
from benchmarks.tables import number, table, times
from benchmarks.targets import Target
from benchmarks.tokenizing.bench import Bench, Report
from tokenmill._bench._text import with_spread
from tokenmill._bench.result import Metric

LARGE_TOKENIZER_BYTES = 25e6
BATCH_BYTES = 50e6


def _call(bench: Bench, python: Path | str, tool: str, model: str, files: Files) -> dict[str, Any]:
    result = bench.work / "call.json"
    arguments = [python, "-m", "benchmarks.tokenizing.time_call", result, tool]
    measure(list(map(str, [*arguments, bench.tokenizer(model), *files])), bench.workers)
    return {"tool": tool, "model": model, **json.loads(result.read_text())}


def loading(bench: Bench) -> Iterator[Report]:
    rows, targets, records = [], [], []
    for model in bench.models(models.GRID + models.WORDPIECE_AND_UNIGRAM):
        size = (bench.tokenizer(model) / "tokenizer.json").stat().st_size
        runs = [_call(bench, sys.executable, "tokenmill", model, ()) for _ in range(bench.repeats)]
        seconds = Metric("s", False, [run["load_seconds"] for run in runs])
        rows.append([model, number(size / 1e6), with_spread(seconds)])
        records += runs
        if size >= LARGE_TOKENIZER_BYTES:
            targets.append(Target(f"Loading {model}", seconds.median, " s", 0.3, at_least=False))
        header = ["Tokenizer", "tokenizer.json, MB", "Seconds"]
        yield Report([table("`Tokenizer.load` in a new process", header, rows)], targets, records)


def batch(bench: Bench) -> Iterator[Report]:
    if (peer := bench.python_of("gigatoken")) is None:
        return
    files = bench.files(corpus.WHOLE_CORPUS, BATCH_BYTES)
    megabytes = corpus.size_of(files) / 1e6
    pythons = {"tokenmill": sys.executable, "gigatoken": str(peer)}
    title = f"`encode_batch` on a list, in MB/s on {bench.workers} CPUs"
    header = ["Tokenizer", *pythons, "Lead", "Lead with loading", "Ids"]
    text = (
        f"One call in a new process, on the texts of {number(megabytes)} MB of JSONL taken evenly "
        "from the corpus. Imports and making the list are not timed, and nor is loading the "
        "tokenizer, except where it says so."
    )
    rows, targets, records = [], [], []
    for model in bench.models(models.GRID):
        order = [tool for n in range(bench.repeats) for tool in [*pythons][:: -1 if n % 2 else 1]]
        runs = [_call(bench, pythons[tool], tool, model, files) for tool in order]
        sides = [[run for run in runs if run["tool"] == tool] for tool in pythons]
        rates = [Metric("MB/s", True, [megabytes / r["seconds"] for r in side]) for side in sides]
        ours, theirs = (median(r["seconds"] + r["load_seconds"] for r in side) for side in sides)
        lead = rates[0].median / rates[1].median
        ids = "same" if len({run["ids"] for run in runs}) == 1 else "differ"
        rows.append([model, *map(with_spread, rates), times(lead), times(theirs / ours), ids])
        name = f"`encode_batch` against gigatoken's: {model}"
        targets.append(Target(name, lead, "x", 1, at_least=True))
        records += runs
        yield Report([table(title, header, rows), text], targets, records)
