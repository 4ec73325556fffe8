"""Reads the first rows of a data set's file, and writes rows in the same kind of file."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from tokenmill._bench._generated_rows import Row

SUFFIXES = (".json", ".jsonl", ".parquet", ".txt")
CHUNK_CHARACTERS = 1 << 20
MOST_ROW_CHARACTERS = 256 << 20  # The engine's limit for a record.
_BETWEEN_ROWS = re.compile(r"[\s,\[\]]*")


def read_rows(file: IO[bytes], suffix: str) -> Iterator[Row]:
    """Reads little more than is asked for, since some of the files take gigabytes."""
    if suffix == ".parquet":
        import pyarrow.parquet as pq

        for batch in pq.ParquetFile(file).iter_batches(1000):
            yield from batch.to_pylist()
        return
    with io.TextIOWrapper(file, "utf-8-sig", "replace") as text:
        yield from ({"text": line} for line in text) if suffix == ".txt" else _objects(text)


def _objects(text: IO[str]) -> Iterator[Row]:
    """Of an array, or one after another."""
    decode, held, at, count = json.JSONDecoder().raw_decode, "", 0, 0
    while True:
        between = _BETWEEN_ROWS.match(held, at)
        at = between.end() if between else at
        if held[at : at + 1] not in ("", "{"):
            raise ValueError(f"row {count + 1} is no JSON object")
        try:
            row, at = decode(held, at)
        except json.JSONDecodeError as error:
            held, at = held[at:], 0
            more = len(held) < MOST_ROW_CHARACTERS and text.read(CHUNK_CHARACTERS + len(held))
            if more:
                held += more
            elif held:
                raise ValueError(f"row {count + 1} is not JSON: {error.msg}") from None
            else:
                return
        else:
            count += 1
            yield row


def write_rows(rows: Iterable[Row], path: Path) -> int:
    """As Parquet, an array (.json) or JSON Lines, by the suffix. Returns how many there were."""
    if path.suffix == ".parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        pq.write_table(table := pa.Table.from_pylist([*rows]), path)
        return len(table)
    start, separator, end = ("[\n", ",\n", "\n]\n") if path.suffix == ".json" else ("", "\n", "\n")
    count = 0
    # A lone surrogate goes back to the escape that it came from.
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.write(start)
        for count, row in enumerate(rows, 1):
            file.write(separator * (count > 1) + json.dumps(row, ensure_ascii=False))
        file.write(end)
    return count
