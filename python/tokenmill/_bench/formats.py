"""Measures each output format on the same tokens. docs/bench.md has the method."""

from __future__ import annotations

import importlib.util
import json
import shutil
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
from tokenmill._bench import _generated_text, _machine
from tokenmill._bench._format_readers import READERS, Reader
from tokenmill._bench._text import one_line
from tokenmill._bench.result import Result
from tokenmill._text import counted

MOST_TOKENS = 2**31 - 1  # What an llmc shard holds.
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


def _measure(
    name: str, source: Path, out: Path, reader: Reader | None, data: Dataset
) -> dict[str, float]:
    _machine.read_into_page_cache(source.glob("train/*"))
    start = time.perf_counter()
    tokenmill.convert(source, out, format=name)
    write = data.num_tokens / (time.perf_counter() - start)
    stem, files = _shard(out)
    found = {"size": sum(path.stat().st_size for path in files) / data.num_tokens, "write": write}
    if reader is None:
        return found
    _machine.read_into_page_cache(files)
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
