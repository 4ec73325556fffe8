"""Oversampling and best-fit packing of conversations, through `Loader`."""

import json
import sys
from collections import defaultdict
from importlib.metadata import version
from itertools import product

import tokenmill
from benchmarks.finetune.bench import Bench
from benchmarks.measure import measure
from benchmarks.parts import Section
from benchmarks.targets import Target
from tokenmill._bench._text import table, with_spread
from tokenmill._bench.result import Metric

FACTORS = (1, 1000)
MOST_GROWTH = 1.25  # What passes for constant, given the noise in a millisecond.
SEQ_LENS = (2048, 8192)


def oversampling(bench: Bench) -> Section:
    prepared, facts = bench.prepared(bench.shapes[0], SEQ_LENS[0]), bench.work / "facts.json"
    stored, repeats = len(tokenmill.Dataset(prepared)), 5 * bench.repeats
    found: defaultdict[tuple[int, str], Metric] = defaultdict(lambda: Metric("", False))
    for _, factor in product(range(repeats), FACTORS):
        script = [sys.executable, "-m", "benchmarks.finetune.run_oversample"]
        measure([*script, str(prepared), str(stored * factor), str(facts)], 1)
        for name, value in json.loads(facts.read_bytes()).items():
            found[factor, name].values.append(value)
    rows = [["Oversampling", "Samples an epoch", "First batch, ms", "Memory, MB"]]
    for factor in FACTORS:
        rows.append([f"{factor:,}x", f"{found[factor, 'samples'].median:,.0f}"])
        rows[-1] += (with_spread(found[factor, k]) for k in ("milliseconds", "megabytes"))
    targets = []
    for title, key in {"Time to the first batch": "milliseconds", "Memory": "megabytes"}.items():
        once, often = (found[factor, key].median for factor in FACTORS)
        name = f"{title}, oversampled {FACTORS[1]:,}x against 1x"
        targets.append(Target(name, often / once, "x", MOST_GROWTH, at_least=False))
    subject = (
        f"From `Loader(..., resample=N)` to its first shuffled batch, on {stored:,} "
        f"{bench.shapes[0]} rows. Medians of {repeats} fresh processes."
    )
    return Section(f"## Oversampling\n\n{subject}\n\n{table(rows, '>>>>')}", targets)


def packing(bench: Bench) -> Section:
    import datasets
    from trl import pack_dataset

    datasets.disable_progress_bars()
    rows = [["Rows", "Row length", "Tokens", "tokenmill", "TRL", "TRL, in one batch"]]
    targets = []
    for shape, seq_len in product(bench.shapes, SEQ_LENS):
        data = tokenmill.Dataset(bench.prepared(shape, seq_len))
        ours = len(tokenmill.Loader(data, seq_len, 1, packing="best_fit", cache_dir=bench.work))
        same = datasets.Dataset.from_dict({"input_ids": [*data]})
        usual, best = (
            len(pack_dataset(same, seq_len, "bfd", map_kwargs=options))
            for options in ({}, {"batch_size": None})
        )
        wastes = [f"{n:,} ({1 - data.num_tokens / (n * seq_len):.2%})" for n in (ours, usual, best)]
        rows.append([shape, f"{seq_len:,}", f"{data.num_tokens:,}", *wastes])
        name = f"Packed rows against TRL's: {shape}, {seq_len:,} tokens"
        targets.append(Target(name, ours / min(usual, best), "x", 1, at_least=False))
    subject = (
        "Packed rows, and the share of them that is padding. Both pack the same ids, truncated to "
        f'a row: `Loader(packing="best_fit")`, and `pack_dataset(strategy="bfd")` of TRL '
        f"{version('trl')}, in its default batches and with all rows in one."
    )
    return Section(f"## Packing\n\n{subject}\n\n{table(rows, '<>>>>>')}", targets)
