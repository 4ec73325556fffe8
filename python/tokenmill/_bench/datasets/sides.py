"""Each phase, as tokenmill does it and as `datasets` does. A phase is a Step of its name."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import tokenmill
from tokenmill._bench import _peer
from tokenmill._bench.datasets.samples import Sample

SAMPLED_ROWS = 100
OVERSAMPLING = 5
BATCH_ROWS = 10
MAP_ROWS = 100


def _count(items: Iterable[object]) -> int:
    return sum(1 for _ in items)


class Tokenmill:
    name = "tokenmill"

    def __init__(self, sample: Sample, options: dict[str, Any], kept: Path) -> None:
        """`options` are those of `prepare`, and `kept` is for what the later phases read."""
        self._sample, self._options, self._kept = sample, options, kept
        self.report = self._prepare(kept)
        self._longest = max(map(len, tokenmill.Dataset(kept)))

    def _prepare(self, out: Path) -> dict[str, Any]:
        return tokenmill.prepare(self._sample.path, out, workers=1, **self._options)

    def load_raw(self, folder: Path) -> int:
        report = tokenmill.prepare(self._sample.path, folder, tokenizer="none", workers=1)
        return int(report["records_read"])

    def detection(self, _: Path) -> int:
        tokenmill.detect_schema(self._sample.path)
        return self._sample.rows

    def to_hf_map(self, folder: Path) -> int:
        return int(self._prepare(folder)["records_read"])

    def to_hf_iterable(self, _: Path) -> int:
        options: dict[str, Any] = {"shuffle": "none", "packing": "pad", "drop_last": False}
        options |= self._options
        with tokenmill.stream(self._sample.path, self._longest, BATCH_ROWS, **options) as batches:
            _count(batches)
            return int(batches.stats()["records_read"])

    def iteration_first_100(self, _: Path) -> int:
        return _count(ids.tolist() for ids in islice(tokenmill.Dataset(self._kept), 100))

    def iteration_full(self, _: Path) -> int:
        return _count(ids.tolist() for ids in tokenmill.Dataset(self._kept))

    def sampling(self, folder: Path) -> int:
        return self._read(min(SAMPLED_ROWS, self.report["documents"]), folder)

    def oversampling(self, folder: Path) -> int:
        return self._read(OVERSAMPLING * self.report["documents"], folder)

    def _read(self, samples: int, cache: Path) -> int:
        options: dict[str, Any] = {"packing": "pad", "drop_last": False, "cache_dir": cache}
        loader = tokenmill.Loader(
            self._kept, self._longest, BATCH_ROWS, resample=samples, **options
        )
        return min(samples, BATCH_ROWS * _count(loader))  # The last batch may be part padding.


class Datasets:
    """It has no detection: its user writes `to_chats` for each set. It makes no masks."""

    name = "datasets"

    def __init__(
        self, sample: Sample, tokenizer: Any, to_chats: _peer.ToChats | None, kept: Path
    ) -> None:
        self._sample, self._tokenizer, self._to_chats = sample, tokenizer, to_chats
        self._datasets = _peer.import_datasets()
        self._stored = self._convert(kept)

    def _load(self, cache: Path, streaming: bool = False) -> Any:
        path = self._sample.path
        kind = self._datasets.IterableDataset if streaming else self._datasets.Dataset
        if path.suffix == ".parquet":
            return kind.from_parquet(str(path), cache_dir=str(cache))
        return kind.from_json(str(path), cache_dir=str(cache))

    def _tokenize(self, batch: dict[str, list[Any]]) -> dict[str, Any]:
        if self._to_chats is None:
            texts = [text for text in batch["text"] if text.strip()]
            ids = texts and self._tokenizer(texts, return_attention_mask=False)["input_ids"]
            return {"input_ids": ids}
        rows = (dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True))
        columns = zip(*filter(None, map(self._to_chats, rows)), strict=True)
        ids = [self._tokenizer.apply_chat_template([*c], return_dict=False) for c in columns]
        return dict(zip(("input_ids", "rejected_ids"), ids or [[]], strict=False))

    def _convert(self, cache: Path) -> Any:
        rows = self._load(cache)
        return rows.map(
            self._tokenize,
            batched=True,
            batch_size=MAP_ROWS,
            writer_batch_size=MAP_ROWS,
            remove_columns=rows.column_names,
            new_fingerprint="ids",  # Or it would hash the tokenizer.
        )

    def load_raw(self, folder: Path) -> int:
        return len(self._load(folder))

    def to_hf_map(self, folder: Path) -> int:
        self._convert(folder)
        return self._sample.rows

    def to_hf_iterable(self, folder: Path) -> int:
        batches = self._load(folder, streaming=True).iter(MAP_ROWS)
        _count(map(self._tokenize, batches))
        return self._sample.rows

    def iteration_first_100(self, _: Path) -> int:
        return _count(islice(self._stored, 100))

    def iteration_full(self, _: Path) -> int:
        return _count(self._stored)

    def sampling(self, _: Path) -> int:
        shuffled = self._shuffled(self._stored)
        return self._read(shuffled.select(range(min(SAMPLED_ROWS, len(shuffled)))))

    def oversampling(self, _: Path) -> int:
        return self._read(self._shuffled(self._stored.repeat(OVERSAMPLING)))

    def _shuffled(self, rows: Any) -> Any:
        return rows.shuffle(seed=0, keep_in_memory=True, load_from_cache_file=False)

    def _read(self, rows: Any) -> int:
        return sum(len(batch["input_ids"]) for batch in rows.with_format("numpy").iter(BATCH_ROWS))
