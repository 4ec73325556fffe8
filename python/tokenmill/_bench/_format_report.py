"""The table and the plot of `tokenmill bench formats`."""

from __future__ import annotations

import textwrap
from pathlib import Path

from tokenmill._bench import _plots
from tokenmill._bench._format_readers import READERS
from tokenmill._bench._text import figure, one_line, table
from tokenmill._bench.formats import COLUMNS
from tokenmill._bench.result import Result
from tokenmill._text import counted

FEW_TOKENS = 4_000_000  # About two row groups.
METHOD = """\
- Size: the shard and its index, without the origins that every format has beside it.
- Write: `tokenmill convert` from a cached megatron shard: checking and reading it, encoding,
  writing and syncing to disk. No tokenizing.
- Scan: opening the shard and reading every token as int64, on one thread, from the page cache.
- Random: single documents, likewise. Parquet decodes a row group for each.
- Open: what Random needs first. For jsonl and tfrecord, that is a pass to find the records."""


def _subject(result: Result) -> str:
    settings = result.settings
    text = "generated text"
    if settings["input"] is not None:
        text = one_line(f"{settings['input']}, tokenized with {settings['tokenizer']}")
    counts = (
        f"{counted(settings['tokens'], 'token')} in {counted(settings['documents'], 'document')}"
    )
    return f"{counts} of {text}"


def summary(result: Result) -> str:
    rows = [["Format", "Reader", *(f"{c.title}, {c.shown_unit}" for c in COLUMNS.values())]]
    for name, reader in READERS.items():
        rows.append([name, reader.name])
        for key, column in COLUMNS.items():
            metric = result.metrics.get(f"{name}.{key}")
            spread = f" ±{metric.spread:.0%}" if metric and metric.spread else ""
            rows[-1].append(figure(metric.median * column.scale) + spread if metric else "")
    repeats, disk = counted(result.settings["repeats"], "repeat"), result.hardware["file_system"]
    notes = f"All formats gave back the same tokens. Medians of {repeats} ± half their range"
    parts = [f"{_subject(result)}:", table(rows, "<<>>>>>"), f"{notes}, on {disk}.", METHOD]
    if result.settings["input"] is None:
        parts.append(
            "The text is made-up words, one token each, drawn at random by Zipf's law. Real text\n"
            "repeats phrases and so compresses better: try yours with --input and --tokenizer."
        )
    if result.settings["tokens"] < FEW_TOKENS:
        parts.append(
            "With so few tokens, fixed costs lower Write, and Parquet's Random is too high."
        )
    if "tfrecord" not in result.versions:
        parts.append("To time the reading of tfrecord, run `pip install tfrecord`.")
    return "\n\n".join(parts)


def plot(result: Result, path: Path) -> None:
    panels = [
        _plots.Panel(
            column.title,
            column.shown_unit,
            {name: result.metrics.get(f"{name}.{key}") for name in READERS},
            column.scale,
        )
        for key, column in COLUMNS.items()
        if key != "open"
    ]
    subject = textwrap.shorten(_subject(result), 120, placeholder=" ...")
    note = (
        "Medians and ranges. Writing includes syncing but no tokenizing; reading is on one thread"
    )
    _plots.save_panels(path, subject, f"{note}, from the page cache.", panels)
