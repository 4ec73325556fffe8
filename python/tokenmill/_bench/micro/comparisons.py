"""The five comparisons. A function's docstring is printed above its table."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

import tokenmill
from tokenmill._bench import _generated_rows, _peer
from tokenmill._bench._generated_rows import Maker, Row
from tokenmill._bench._row_files import write_rows
from tokenmill._bench._steps import Step

SEQ_LEN = 1024
BATCH_ROWS = 8
FACTORS = (5, 1000)
WEIGHTS = (0.5, 0.3, 0.2)
DETECTED_ROWS = 100
FILES = 20


class Data(NamedTuple):
    rows: int
    work: Path
    datasets: Any  # The module. It is None if it is missing, and then only our ways are run.

    def alpaca(self, count: int, seed: int = 0) -> list[Row]:
        """With no dirt, so that every way keeps every row."""
        return [*_generated_rows.rows(Maker.alpaca, count, Maker(seed, dirty=False))]

    def prepared(self, count: int, seed: int = 0) -> tuple[tokenmill.Dataset, Any]:
        """The same ids as our data set and as the peer's."""
        out = self.work / f"prepared-{seed}"
        options: dict[str, Any] = {"max_length": SEQ_LEN, "overlong": "truncate"}
        tokenmill.prepare(
            self.alpaca(count, seed), out, tokenizer="bytes", chat_template="chatml", **options
        )
        ours = tokenmill.Dataset(out)
        return ours, self.datasets and self.datasets.Dataset.from_dict({"input_ids": [*ours]})


# A task's name, and its ways by name. Those of tokenmill start with that word.
Tasks = Iterator[tuple[str, dict[str, Step]]]


def _loader(sources: Any, cache: Path, **options: Any) -> tokenmill.Loader:
    options |= {"packing": "pad", "fields": ["input_ids"], "drop_last": False, "cache_dir": cache}
    return tokenmill.Loader(sources, SEQ_LEN, BATCH_ROWS, **options)


def _batches(rows: Any) -> Iterator[Any]:
    yield from rows.with_format("numpy").iter(BATCH_ROWS)


def oversampling(data: Data) -> Tasks:
    """From a fifth of the rows, tokenized, to the first shuffled batch of many times as many."""
    ours, theirs = data.prepared(max(1, data.rows // 5))

    def resample(factor: int, folder: Path) -> int:
        next(iter(_loader(ours, folder, resample=factor * len(ours))))
        return factor * len(ours)

    def copies(factor: int, _: Path) -> int:
        whole = data.datasets.concatenate_datasets([copy.deepcopy(theirs) for _ in range(factor)])
        next(_batches(whole.shuffle(seed=0)))
        return len(whole)

    def repeat(factor: int, _: Path) -> int:
        next(_batches(whole := theirs.repeat(factor).shuffle(seed=0)))
        return len(whole)

    def select(factor: int, _: Path) -> int:
        order = np.random.default_rng(0).permutation(factor * len(theirs)) % len(theirs)
        next(_batches(whole := theirs.select(order)))
        return len(whole)

    ways = {
        "tokenmill_resample": resample,
        "datasets_deepcopy": copies,
        "datasets_repeat": repeat,
        "datasets_select": select,
    }
    for factor in FACTORS:
        yield f"{factor}x", {name: partial(way, factor) for name, way in ways.items()}


def feature_detection(data: Data) -> Tasks:
    """From a JSONL file of twice the rows to its schema. datasets finds only the columns' types."""
    count = write_rows(data.alpaca(2 * data.rows), path := data.work / "rows.jsonl")

    def detect(_: Path) -> int:
        tokenmill.detect_schema(path)
        return count

    def infer(sample: int, _: Path) -> int:
        with path.open("rb") as lines:
            data.datasets.Dataset.from_list([*map(json.loads, islice(lines, sample))])
        return count

    samples = {"an_eighth": max(1, count // 8), "100_rows": 100, "10_rows": 10}
    peers = {f"datasets_{name}": partial(infer, size) for name, size in samples.items()}
    yield "alpaca", {"tokenmill_detect_schema": detect, **peers}


def _as_messages(row: Row) -> Row:
    return {"messages": _peer.alpaca(row)[0]}


def dataframe(data: Data) -> Tasks:
    """From an Arrow table of Alpaca rows to messages. tokenmill also syncs them to disk."""
    rows = pa.Table.from_pylist(data.alpaca(data.rows))
    theirs = data.datasets and data.datasets.Dataset(rows)

    def prepare(folder: Path) -> int:
        return int(tokenmill.prepare(rows, folder, tokenizer="none", workers=1)["documents"])

    def pandas(_: Path) -> int:
        records = theirs.to_pandas().to_dict("records")
        return len(data.datasets.Dataset.from_list([*map(_as_messages, records)]))

    def mapped(_: Path) -> int:
        columns = theirs.column_names
        return len(theirs.map(_as_messages, remove_columns=columns, new_fingerprint="messages"))

    def generated(folder: Path) -> int:
        def generate() -> Iterator[Row]:
            return map(_as_messages, theirs)

        return len(data.datasets.Dataset.from_generator(generate, cache_dir=str(folder)))

    peers = {"pandas": pandas, "datasets_map": mapped, "datasets_generator": generated}
    yield "alpaca", {"tokenmill_prepare": prepare, **peers}


def _messages_row(maker: Maker) -> Row:
    return _as_messages(maker.alpaca())


def converter(data: Data) -> Tasks:
    """Detecting each schema in 100 dicts; then loading 20 files, with and without detection."""

    def detect(rows: list[Row], _: Path) -> int:
        tokenmill.detect_schema(rows)
        return len(rows)

    def infer(rows: list[Row], _: Path) -> int:
        return len(data.datasets.Dataset.from_list(rows))

    kinds: dict[str, Callable[[Maker], Row]] = {
        "messages": _messages_row,
        "alpaca": Maker.alpaca,
        "sharegpt": Maker.sharegpt,
        "preference": Maker.ultrafeedback,
        "glaive": Maker.glaive,
    }
    for name, kind in kinds.items():
        rows = [*_generated_rows.rows(kind, DETECTED_ROWS)]
        ways = {"tokenmill_detect_schema": detect, "datasets_features": infer}
        yield name, {way: partial(step, rows) for way, step in ways.items()}
    yield "files", _loading_files(data)


def _loading_files(data: Data) -> dict[str, Step]:
    files = [str(data.work / f"part-{seed}.jsonl") for seed in range(FILES)]
    for seed, file in enumerate(files):
        write_rows(data.alpaca(max(1, data.rows // FILES), seed), Path(file))

    def prepare(folder: Path, **fields: Any) -> int:
        report = tokenmill.prepare(files, folder, tokenizer="none", workers=1, **fields)
        return int(report["documents"])

    def load(columns: list[str], folder: Path) -> int:
        types = {name: data.datasets.Value("string") for name in columns}
        features = data.datasets.Features(types) or None
        return len(data.datasets.Dataset.from_json(files, features=features, cache_dir=str(folder)))

    return {
        "tokenmill_detected": prepare,
        "tokenmill_named": partial(
            prepare, prompt_field="instruction,input", response_field="output"
        ),
        "datasets_inferred": partial(load, []),
        "datasets_named": partial(load, ["instruction", "input", "output"]),
    }


def mixture(data: Data) -> Tasks:
    """Mixing three tokenized sets, and reading the mix in NumPy batches until one runs out."""
    parts = (data.prepared(max(1, data.rows // len(WEIGHTS)), n) for n in range(len(WEIGHTS)))
    ours, theirs = map(list, zip(*parts, strict=True))

    def load(sources: Any, mix: str, folder: Path) -> int:
        loader = _loader(sources, folder, mix=mix, shuffle="none")
        return sum(len(batch["input_ids"]) for batch in loader)

    def combine(function: str, options: dict[str, Any], _: Path) -> int:
        mixed = getattr(data.datasets, function)(theirs, **options)
        return sum(len(batch["input_ids"]) for batch in _batches(mixed))

    weighted = dict(zip(ours, WEIGHTS, strict=True)), {"probabilities": [*WEIGHTS], "seed": 0}
    for task, mix, function, sources, options in (
        ("concatenate", "concat", "concatenate_datasets", ours, {}),
        ("interleave", "interleave", "interleave_datasets", ours, {}),
        ("weighted", "weights", "interleave_datasets", *weighted),
    ):
        peer = partial(combine, function, options)
        yield task, {"tokenmill_loader": partial(load, sources, mix), "datasets": peer}
