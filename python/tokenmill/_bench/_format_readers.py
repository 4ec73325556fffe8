"""Reads a shard of each format as trainers do, on one thread, into the int64 that models take."""

from __future__ import annotations

import json
import mmap
import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq
from numpy.typing import NDArray

Tokens = NDArray[np.int64]
Scan = Iterator[tuple[Tokens, NDArray[Any]]]  # Some documents' tokens end to end, and lengths.
Lookup = Callable[[int], Tokens]
Mapped = tuple[NDArray[Any], NDArray[np.int64]]  # All tokens, and the documents' bounds in them.

COLUMN = "input_ids"
SCAN_DOCUMENTS = 256
JSON_CHUNK_BYTES = 10 << 20  # What `datasets` parses at a time.


class Reader(NamedTuple):
    """Both functions take the shard's path without an extension."""

    name: str
    scan: Callable[[Path], Scan]
    open: Callable[[Path], Lookup]


def _map(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _map_megatron(stem: Path) -> Mapped:
    index = _map(stem.with_suffix(".idx"))
    code, count = struct.unpack_from("<BQ", index, 17)
    tokens = np.frombuffer(_map(stem.with_suffix(".bin")), {8: "<u2", 4: "<i4"}[code])
    starts = np.frombuffer(index, np.int64, count, 34 + 4 * count) // tokens.itemsize
    return tokens, np.append(starts, len(tokens))


def _map_llmc(stem: Path) -> Mapped:
    data = _map(stem.with_suffix(".bin"))
    (version,) = struct.unpack_from("<i", data, 4)
    tokens = np.frombuffer(data, {1: "<u2", 7: "<u4"}[version], offset=1024)
    return tokens, np.append(0, np.frombuffer(_map(stem.with_suffix(".ends")), np.int64))


def _mapped_reader(map_shard: Callable[[Path], Mapped]) -> Reader:
    def scan(stem: Path) -> Scan:
        tokens, bounds = map_shard(stem)
        for first in range(0, len(bounds) - 1, SCAN_DOCUMENTS):
            part = bounds[first : first + SCAN_DOCUMENTS + 1]
            yield tokens[part[0] : part[-1]].astype(np.int64), np.diff(part)

    def open_shard(stem: Path) -> Lookup:
        tokens, bounds = map_shard(stem)
        return lambda number: tokens[bounds[number] : bounds[number + 1]].astype(np.int64)

    return Reader("NumPy, mapped", scan, open_shard)


def _scan_lists(lists: Any) -> Scan:
    for first in range(0, len(lists), SCAN_DOCUMENTS):
        part = lists.slice(first, SCAN_DOCUMENTS)
        yield part.flatten().to_numpy().astype(np.int64, copy=False), np.diff(part.offsets)


def _lookup_in_groups(sizes: list[int], read_group: Callable[[int], Any]) -> Lookup:
    firsts = [0, *accumulate(sizes)]

    def document(number: int) -> Tokens:
        group = bisect_right(firsts, number) - 1
        found: NDArray[Any] = read_group(group)[number - firsts[group]].values.to_numpy()
        return found.astype(np.int64)

    return document


def _scan_parquet(stem: Path) -> Scan:
    with pq.ParquetFile(stem.with_suffix(".parquet"), pre_buffer=False) as file:
        for batch in file.iter_batches(SCAN_DOCUMENTS, columns=[COLUMN], use_threads=False):
            yield from _scan_lists(batch[COLUMN])


def _open_parquet(stem: Path) -> Lookup:
    """pyarrow can't seek within a row group. None is kept, as few of a real corpus's could be."""
    file = pq.ParquetFile(stem.with_suffix(".parquet"), pre_buffer=False)
    return _lookup_in_groups(
        [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)],
        lambda group: file.read_row_group(group, [COLUMN], use_threads=False)[COLUMN],
    )


def _map_arrow(stem: Path) -> list[Any]:
    stream = pa.ipc.open_stream(pa.py_buffer(_map(stem.with_suffix(".arrow"))))
    return [batch[COLUMN] for batch in stream]


def _scan_arrow(stem: Path) -> Scan:
    for lists in _map_arrow(stem):
        yield from _scan_lists(lists)


def _open_arrow(stem: Path) -> Lookup:
    groups = _map_arrow(stem)
    return _lookup_in_groups([*map(len, groups)], groups.__getitem__)


def _scan_jsonl(stem: Path) -> Scan:
    with stem.with_suffix(".jsonl").open("rb") as file:
        while chunk := file.read(JSON_CHUNK_BYTES) + file.readline():
            options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(chunk))
            for lists in pyarrow.json.read_json(pa.BufferReader(chunk), options)[COLUMN].chunks:
                yield from _scan_lists(lists)


def _open_jsonl(stem: Path) -> Lookup:
    data = _map(stem.with_suffix(".jsonl"))
    bounds = [0, *accumulate(map(len, iter(data.readline, b"")))]

    def document(number: int) -> Tokens:
        return np.array(json.loads(data[bounds[number] : bounds[number + 1]])[COLUMN], np.int64)

    return document


def _scan_tfrecord(stem: Path) -> Scan:
    from tfrecord.reader import tfrecord_loader

    for record in tfrecord_loader(str(stem.with_suffix(".tfrecord")), None, {COLUMN: "int"}):
        yield record[COLUMN], np.array([len(record[COLUMN])])


def _open_tfrecord(stem: Path) -> Lookup:
    from tfrecord.example_pb2 import Example

    # A record is a u64 size, a CRC, that many bytes, and another CRC.
    data, bounds = _map(stem.with_suffix(".tfrecord")), [0]
    while bounds[-1] < len(data):
        (size,) = struct.unpack_from("<Q", data, bounds[-1])
        bounds.append(bounds[-1] + size + 16)

    def document(number: int) -> Tokens:
        example = Example.FromString(data[bounds[number] + 12 : bounds[number + 1] - 4])
        return np.array(example.features.feature[COLUMN].int64_list.value, np.int64)

    return document


READERS = {
    "megatron": _mapped_reader(_map_megatron),
    "llmc": _mapped_reader(_map_llmc),
    "parquet": Reader("pyarrow", _scan_parquet, _open_parquet),
    "arrow": Reader("pyarrow, mapped", _scan_arrow, _open_arrow),
    "jsonl": Reader("pyarrow; json", _scan_jsonl, _open_jsonl),
    "tfrecord": Reader("tfrecord", _scan_tfrecord, _open_tfrecord),
}
