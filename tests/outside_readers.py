"""Reads a prepared folder's shards with readers that aren't ours."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from prepared import manifest_of

RECORD_FORMATS = ["parquet", "arrow", "jsonl", "tfrecord"]
FORMATS = ["megatron", "llmc", *RECORD_FORMATS]


def read_table(path):
    if path.suffix == ".parquet":
        return pq.read_table(path)
    return pa.ipc.open_stream(path.read_bytes()).read_all()


def tables_in(out):
    manifest = manifest_of(out)
    return [read_table(out / f"{s['name']}.{manifest['format']}") for s in manifest["shards"]]


def llmc_rows(stem):
    magic, version, count, *rest = np.fromfile(f"{stem}.bin", np.int32, 256).tolist()
    dtype = {(20240520, 1): np.uint16, (20240801, 7): np.uint32}[magic, version]
    tokens = np.fromfile(f"{stem}.bin", dtype, offset=1024)
    *ends, last = np.fromfile(f"{stem}.ends", np.uint64).tolist()
    assert count == last == len(tokens)
    assert not any(rest)
    return [{"input_ids": ids.tolist()} for ids in np.split(tokens, ends)]


def megatron_rows(stem):
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    shard = IndexedDataset(str(stem))
    return [{"input_ids": shard[i].tolist()} for i in range(len(shard))]


def tfrecord_rows(stem):
    from tfrecord import example_pb2
    from tfrecord.reader import tfrecord_iterator
    from tfrecord.writer import TFRecordWriter

    rows, framed = [], []
    for view in tfrecord_iterator(f"{stem}.tfrecord"):
        record = bytes(view)
        for part in (len(record).to_bytes(8, "little"), record):
            framed += [part, TFRecordWriter.masked_crc(part)]
        features = example_pb2.Example.FromString(record).features.feature
        rows.append({k: list(getattr(f, f.WhichOneof("kind")).value) for k, f in features.items()})
    assert b"".join(framed) == stem.with_suffix(".tfrecord").read_bytes()
    return rows


_READERS = {
    "megatron": megatron_rows,
    "llmc": llmc_rows,
    "tfrecord": tfrecord_rows,
    "parquet": lambda stem: read_table(stem.with_suffix(".parquet")).to_pylist(),
    "arrow": lambda stem: read_table(stem.with_suffix(".arrow")).to_pylist(),
    "jsonl": lambda stem: map(json.loads, stem.with_suffix(".jsonl").read_bytes().splitlines()),
}


def rows_in(out):
    manifest = manifest_of(out)
    read = _READERS[manifest["format"]]
    return [row for shard in manifest["shards"] for row in read(out / shard["name"])]


def lines_in(out):
    return [line for p in sorted(out.glob("*/**/*.jsonl")) for line in p.read_bytes().splitlines()]
