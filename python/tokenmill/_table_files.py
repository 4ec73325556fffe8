"""Parquet and Arrow shards, a row group at a time. Addresses are those of Arrow's C structs."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

VERSION = f"pyarrow {pa.__version__}"


class _Pending(io.RawIOBase):
    """Collects what pyarrow writes, for the engine to put in the file."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(self._pieces[-1])

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


class Writer:
    """Each method returns the file's next bytes."""

    def __init__(self, format: str) -> None:
        self._format = format
        self._pending = _Pending()
        self._writer: Any = None

    def write(self, schema_address: int, array_address: int) -> bytes:
        batch = pa.RecordBatch._import_from_c(array_address, schema_address)
        if self._writer is None:
            self._writer = self._open(batch.schema)
        self._writer.write_batch(batch)
        return self._pending.take()

    def finish(self) -> bytes:
        self._writer.close()
        return self._pending.take()

    def _open(self, schema: Any) -> Any:
        if self._format == "parquet":
            return pq.ParquetWriter(self._pending, schema, compression="zstd")
        # The stream format, which is what `datasets` maps.
        return pa.ipc.new_stream(self._pending, schema)


class Reader:
    def __init__(self, format: str, path: os.PathLike[str]) -> None:
        self._batches = _batches(format, path)

    def read(self, schema_address: int, array_address: int) -> bool:
        for batch in self._batches:
            if batch.num_rows > 0:
                batch.validate(full=True)  # The engine trusts its offsets.
                batch._export_to_c(array_address, schema_address)
                return True
        return False


def _batches(format: str, path: os.PathLike[str]) -> Iterator[Any]:
    # Opened here, since pyarrow takes only names that are UTF-8.
    with open(path, "rb") as file:
        if format == "arrow":
            yield from pa.ipc.open_stream(file)
            return
        groups = pq.ParquetFile(file, pre_buffer=False)
        for number in range(groups.num_row_groups):
            yield from groups.read_row_group(number, use_threads=False).to_batches()
