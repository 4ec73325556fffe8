"""The data set: a line of JSON a row, with `id`, `text`, `source` and `cycle`."""

from __future__ import annotations

import json
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

from tokenmill import Error, _prepare, prepare
from tokenmill._bench._text import one_line
from tokenmill._bench.pipeline import SOURCE_DEFAULTS
from tokenmill._bench.pipeline.job import ONE_TASK, join

HUB_SOURCES = {
    "wikitext": "hf://datasets/Salesforce/wikitext/wikitext-103-raw-v1/train-*.parquet",
    "openwebtext": "hf://datasets/Skylion007/openwebtext/plain_text/train-*.parquet",
}
MOST_LINE_BYTES = 256 << 20  # The engine's limit for a record.


class Source(NamedTuple):
    name: str  # One of HUB_SOURCES, or an input as `prepare` takes it.
    options: Mapping[str, str | None]  # Of `prepare`.

    @property
    def label(self) -> str:
        """The last part of its name, without what can hold a URL's secret."""
        from tokenmill._remote import shown

        name = shown(self.name) if "://" in self.name else os.path.abspath(self.name)
        return os.fsencode(Path(name).name or "text").decode(errors="replace")


class DataSet(NamedTuple):
    path: Path
    rows: int
    repeats_rows: bool
    cut_from: Path | None = None

    @staticmethod
    def at(path: Path) -> DataSet:
        fix = "to make a data set from it, pass it as --source"
        if not path.is_file():
            raise Error(f"{path}: it is no regular file; {fix}")
        with path.open("rb") as file:
            first = next(
                filter(bytes.strip, iter(lambda: file.readline(MOST_LINE_BYTES), b"")), b""
            )
            if not first:
                raise Error(f"{path}: it has no rows; remove it, or name another with --input")
            if "text" not in _record(first):
                raise Error(f'{path}: its first line is no JSON object with a "text"; {fix}')
            file.seek(0)
            rows, last = deque(enumerate(filter(bytes.strip, file), 1), maxlen=1)[0]
        cycle = _record(last).get("cycle")
        return DataSet(path, rows, isinstance(cycle, int) and cycle > 0)

    def cut(self, rows: int, work: Path) -> DataSet:
        """A copy, since under the engine's own --max-rows each task waits for the one before."""
        if rows >= self.rows:
            return self
        path = work / f"{rows}-rows" / self.path.name
        path.parent.mkdir(exist_ok=True)
        with self.path.open("rb") as whole, path.open("wb") as part:
            lines = filter(bytes.strip, whole)
            part.writelines(islice(lines, rows))
        return DataSet.at(path)._replace(cut_from=self.path)


def made_from(path: Path) -> str | None:
    """The source that a data set names. None if it is not one that we made."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        first = _record(file.readline(MOST_LINE_BYTES))
    return str(first["source"]) if list(first) == ["id", "text", "source", "cycle"] else None


def _record(line: bytes) -> dict[str, Any]:
    try:
        found = json.loads(line.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def make(source: Source, rows: int, path: Path, work: Path, tell: Callable[[str], None]) -> DataSet:
    """From the source's first distinct texts, over and over if it has too few."""
    import pyarrow as pa

    texts, made = work / "texts", work / "rows"
    distinct = _extract(source, rows, texts, tell)
    name = source.label
    if distinct < rows:
        shortage = f"only {distinct:,} distinct rows of the {rows:,}, so they are repeated"
        tell(f"{one_line(name)} has {shortage}")
    schema = pa.schema(
        {"id": pa.string(), "text": pa.large_string(), "source": pa.string(), "cycle": pa.int64()}
    )
    batches = _batches(sorted(texts.glob("train/*.arrow")), rows, name, schema)
    reader = pa.RecordBatchReader.from_batches(schema, batches)
    prepare(reader, made, tokenizer="none", format="jsonl", shard_size=ONE_TASK)
    whole = work / "rows.jsonl"
    join(sorted(map(str, made.glob("train/*.jsonl"))), str(whole))
    move(whole, path)
    shutil.rmtree(texts)
    shutil.rmtree(made)
    return DataSet(path, rows, distinct < rows)


def _extract(source: Source, rows: int, out: Path, tell: Callable[[str], None]) -> int:
    """Returns how many texts it wrote. It reads on only if blanks and repeats leave too few."""
    options = SOURCE_DEFAULTS | {k: v for k, v in source.options.items() if v is not None}
    options |= {"format": "arrow", "keep_fields": options.get("text_field", "text")}
    limit = 2 * rows + 100
    while True:
        try:
            report = _prepare.run(
                [HUB_SOURCES.get(source.name, source.name)],
                out,
                "none",
                {**options, "dedup": "exact", "max_rows": limit, "overwrite": True},
                on_progress=lambda *_: None,
                on_warning=lambda text: tell(f"tokenmill: warning: {text}"),
            )
        except Error as error:
            if source.name not in HUB_SOURCES:
                raise
            raise Error(f"{error}. Without the hub, pass a file of text as --source") from None
        if report["documents"] >= rows or report["records_read"] < limit:
            return int(report["documents"])
        limit *= 4


def _batches(shards: list[Path], rows: int, name: str, schema: Any) -> Iterator[Any]:
    import numpy as np
    import pyarrow as pa

    done = 0
    for cycle in count():
        for shard in shards:
            for batch in pa.ipc.open_stream(pa.memory_map(os.fsencode(shard))):
                texts = batch.column(0)[: rows - done]
                size = len(texts)
                ids = pa.array(np.arange(done, done + size))
                columns = [ids, texts, pa.repeat(name, size), pa.repeat(cycle, size)]
                yield pa.record_batch(columns, names=schema.names).cast(schema)
                done += size
                if done == rows:
                    return


def move(file: Path, goal: Path) -> None:
    try:
        goal.parent.mkdir(parents=True, exist_ok=True)
        if goal.is_dir():
            raise Error(f"{goal}: it is a folder; move it, or name a file")
        shutil.move(file, goal)
    except OSError as error:
        raise Error(f"{goal}: cannot write it: {error.strerror}") from None
