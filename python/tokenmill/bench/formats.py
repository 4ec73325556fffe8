"""Measures each output format on the same tokens. docs/bench.md has the method."""

from __future__ import annotations

import importlib.util
import json
import shutil
import textwrap
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import tokenmill
from tokenmill import Dataset, Error, UsageError, _prepare
from tokenmill.bench import _generated_text, _machine, _plots
from tokenmill.bench._format_readers import READERS, Reader
from tokenmill.bench._text import figure, one_line, table
from tokenmill.bench.result import Result
from tokenmill.cli.text import counted

MOST_TOKENS = 2**31 - 1  # What an llmc shard holds.
FEW_TOKENS = 4_000_000  # About two row groups.
RANDOM_DOCUMENTS = 20_000
TIMING_SECONDS = 0.15
CHECKED_DOCUMENTS = 8


class Column(NamedTuple):
    title: str
    unit: str
    higher_is_better: bool
    shown_unit: str
    scale: float = 1


COLUMNS = {
    "size": Column("Size", "bytes/token", False, "bytes/token"),
    "write": Column("Write", "tokens/s", True, "M tokens/s", 1e-6),
    "scan": Column("Scan", "tokens/s", True, "M tokens/s", 1e-6),
    "random": Column("Random", "documents/s", True, "documents/s"),
    "open": Column("Open", "s", False, "ms", 1e3),
}
METHOD = """\
- Size: the shard and its index, without the origins that every format has beside it.
- Write: `tokenmill convert` from a cached megatron shard: checking and reading it, encoding,
  writing and syncing to disk. No tokenizing.
- Scan: opening the shard and reading every token as int64, on one thread, from the page cache.
- Random: single documents, likewise. Parquet decodes a row group for each.
- Open: what Random needs first. For jsonl and tfrecord, that is a pass to find the records."""


@dataclass(frozen=True)
class Settings:
    max_tokens: int
    repeats: int
    inputs: Sequence[str] = ()  # With none, the text and its tokenizer are generated.
    tokenizer: str = ""
    options: Mapping[str, str | None] = field(default_factory=dict)  # Of `prepare`.
    folder: str | None = None  # For the temporary files.


def run(settings: Settings, tell: Callable[[str], None]) -> Result:
    readers, packages = dict(READERS), ["numpy", "pyarrow"]
    if importlib.util.find_spec("tfrecord"):
        packages += ["tfrecord", "protobuf"]
    else:
        del readers["tfrecord"]
    with _machine.work_folder(settings.folder) as work:
        source, out = work / "source", work / "out"
        described = _prepare_source(settings, work, source, tell)
        data = Dataset(source)
        checksum = _checksum_of(data)
        described |= {"checksum": checksum, "repeats": settings.repeats}
        result = Result("formats", described, _machine.hardware(work), _machine.versions(*packages))
        tell("Checking that all formats hold the same tokens")
        for name in READERS:  # This also keeps imports and other first-time costs out of the rest.
            tokenmill.convert(source, out, format=name)
            _check(name, out, readers.get(name), data, checksum)
            shutil.rmtree(out)
        # The formats take turns, so that a slow spell of the machine doesn't fall on one of them.
        for number in range(settings.repeats):
            tell(f"Measuring: repeat {number + 1} of {settings.repeats}")
            for name in READERS:
                for key, value in _measure(name, source, out, readers.get(name), data).items():
                    _, unit, higher, *_ = COLUMNS[key]
                    result.add(f"{name}.{key}", value, unit=unit, higher_is_better=higher)
                shutil.rmtree(out)
    return result


def _prepare_source(
    settings: Settings, work: Path, source: Path, tell: Callable[[str], None]
) -> dict[str, Any]:
    """Makes `source` one megatron shard, and describes it."""
    tell("Tokenizing")
    prepared = work / "prepared"
    options = {**settings.options, "max_tokens": settings.max_tokens}
    if settings.inputs:
        report = _prepare.run(
            [*settings.inputs],
            prepared,
            settings.tokenizer,
            options,
            on_progress=lambda *_: None,
            on_warning=lambda text: tell(f"tokenmill: warning: {one_line(text)}"),
        )
        first, *others = (file["name"] for file in _manifest(prepared)["inputs"])
        name = first + (f" and {counted(len(others), 'other file')}" if others else "")
        described = {"input": name, "tokenizer": report["tokenizer"]["name"]}
    else:
        tokenizer = _generated_text.write_tokenizer(work / "tokenizer")
        text = _generated_text.documents(MOST_TOKENS)
        report = tokenmill.prepare(
            text, prepared, tokenizer=tokenizer, max_tokens=settings.max_tokens
        )
        described = {"input": None, "tokenizer": None}
    if report["tokens"] > MOST_TOKENS:
        raise UsageError(f"an llmc shard holds {MOST_TOKENS:,} tokens; pass a lower --max-tokens")
    tokenmill.convert(prepared, source, merge=True)
    shutil.rmtree(prepared)
    return described | {"documents": report["documents"], "tokens": report["tokens"]}


def _manifest(folder: Path) -> Any:
    return json.loads((folder / "manifest.json").read_bytes())


def _shard(folder: Path) -> tuple[Path, list[Path]]:
    """The only shard's path without an extension, and the files that belong to its format."""
    (shard,) = _manifest(folder)["shards"]
    stem = folder / shard["name"]
    files = [stem.with_name(file["name"]) for file in shard["files"]]
    return stem, [path for path in files if path.suffix != ".origins"]


def _checksum(parts: Iterable[tuple[NDArray[Any], Any]]) -> str:
    """Of the tokens and the documents' lengths, however they are cut into parts."""
    of_tokens = of_lengths = 0
    for tokens, lengths in parts:
        of_tokens = zlib.crc32(np.ascontiguousarray(tokens, np.int64).data, of_tokens)
        of_lengths = zlib.crc32(np.ascontiguousarray(lengths, np.int64).data, of_lengths)
    return f"{of_tokens:08x}{of_lengths:08x}"


def _checksum_of(data: Dataset) -> str:
    return _checksum((tokens, [len(tokens)]) for tokens in data)


def _random_order(data: Dataset) -> list[int]:
    order: list[int] = np.random.RandomState(0).randint(len(data), size=RANDOM_DOCUMENTS).tolist()
    return order


def _check(name: str, out: Path, reader: Reader | None, data: Dataset, checksum: str) -> None:
    if reader is None:
        back = out.with_name("back")
        tokenmill.convert(out, back, format="megatron")
        same = _checksum_of(Dataset(back)) == checksum
        shutil.rmtree(back)
    else:
        stem, _ = _shard(out)
        document = reader.open(stem)
        same = _checksum(reader.scan(stem)) == checksum and all(
            np.array_equal(document(number), data[number])
            for number in {0, len(data) - 1, *_random_order(data)[:CHECKED_DOCUMENTS]}
        )
    if not same:
        raise Error(f"{name} did not give back the tokens that were written; please report this")


def _cache(paths: Iterable[Path]) -> None:
    """The engine leaves what it writes out of the page cache."""
    for path in paths:
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass


def _measure(
    name: str, source: Path, out: Path, reader: Reader | None, data: Dataset
) -> dict[str, float]:
    _cache(source.glob("train/*"))
    start = time.perf_counter()
    tokenmill.convert(source, out, format=name)
    write = data.num_tokens / (time.perf_counter() - start)
    stem, files = _shard(out)
    found = {"size": sum(path.stat().st_size for path in files) / data.num_tokens, "write": write}
    if reader is None:
        return found
    _cache(files)
    scans = (deque(scan, maxlen=0) for scan in map(reader.scan, repeat(stem)))
    document, order = reader.open(stem), _random_order(data)
    return found | {
        "scan": data.num_tokens / _seconds_each(scans),
        "random": 1 / _seconds_each(map(document, order)),
        "open": _seconds_each(map(reader.open, repeat(stem))),
    }


def _seconds_each(steps: Iterable[object]) -> float:
    """Takes steps for TIMING_SECONDS, and at least one: a single quick one is mostly noise."""
    count, start = 0, time.perf_counter()
    for _ in steps:
        count += 1
        if time.perf_counter() - start > TIMING_SECONDS:
            break
    return (time.perf_counter() - start) / count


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
