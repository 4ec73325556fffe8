"""Parquet and Arrow files, in bounded memory however large their row groups or batches are."""

from __future__ import annotations

import io
import mmap
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import pyarrow as pa

from tokenmill._inputs import BadInput
from tokenmill._inputs.tables import Batches, Columns, Table, field_numbers

ReadAt = Callable[[int, int], bytes]

_CHUNK_BYTES = 1 << 20
_REMOTE_CHUNK_BYTES = 8 << 20  # Each column's chunks can be requests of their own.
_MAPPED_BYTES = 16 << 20
_LARGEST_READ = 16 << 20
_FIRST_ROWS = 16
_MOST_ROWS = 2048


class _Stream(io.RawIOBase):
    """The engine's bytes as a file. With no size, it can only be read on."""

    def __init__(self, read_at: ReadAt, size: int | None) -> None:
        self._read_at = read_at
        self._size = size
        self._position = 0
        self._ahead = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._size is not None

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size or 0)[whence]
        self._ahead = b""
        return self._position

    def peek(self, size: int) -> bytes:
        self._ahead = self._read_at(self._position, size)
        return self._ahead

    def read(self, size: int = -1) -> bytes:
        pieces, self._ahead = [self._ahead[:size]], self._ahead[size:]
        end = self._position + size
        self._position += len(pieces[0])
        # In pieces, since a damaged file can ask for far more than it holds.
        while 0 <= self._position < end:
            piece = self._read_at(self._position, min(end - self._position, _LARGEST_READ))
            if not piece:
                break
            pieces.append(piece)
            self._position += len(piece)
        return b"".join(filter(None, pieces))


class _TableFile(Table):
    """`source` is a local file's path, or reads bytes: anywhere if there is a `size`."""

    _NAME: str

    def __init__(
        self, source: bytes | ReadAt, size: int | None, check_stop: Callable[[], None]
    ) -> None:
        self._source = source
        self._size = size
        self._check_stop = check_stop

    def export_schema(self, address: int) -> None:
        with self._blaming_the_file():
            super().export_schema(address)

    def export_next(self, schema_address: int, array_address: int) -> int | None:
        with self._blaming_the_file():
            return super().export_next(schema_address, array_address)

    @contextmanager
    def _blaming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError) as error:
            # No sound file asks for a terabyte at once.
            short_of_memory = isinstance(error, MemoryError) and not re.search(
                r"\d{13}", str(error)
            )
            if short_of_memory or getattr(error, "errno", None):
                raise
            cause = str(error).strip().partition("\n")[0]
            raise BadInput(
                f"it is truncated, corrupt or not {self._NAME} ({cause}); download or copy it again"
            ) from None

    def _spooled(self, stream: _Stream) -> Any:
        """A copy on disk, for a format whose index is at its end."""
        import tempfile

        copy = tempfile.TemporaryFile()  # noqa: SIM115 (It goes with its reader.)
        while chunk := stream.read(_CHUNK_BYTES):
            self._check_stop()
            copy.write(chunk)
        copy.flush()
        return copy


class ParquetFile(_TableFile):
    _NAME = "Parquet"

    @cached_property
    def _file(self) -> Any:
        import pyarrow.parquet as pq

        chunk = _CHUNK_BYTES
        if isinstance(self._source, bytes):
            source = pa.OSFile(self._source)
        elif self._size is None:
            source = self._spooled(_Stream(self._source, None))
        else:
            source, chunk = _Stream(self._source, self._size), _REMOTE_CHUNK_BYTES
        return pq.ParquetFile(
            source, buffer_size=chunk, pre_buffer=False, page_checksum_verification=True
        )

    def schema(self) -> Any:
        return self._file.schema_arrow

    def _groups(self) -> Iterator[tuple[int, int, int]]:
        """Each row group's rows, and the bytes that it counts as starting at and as having."""
        metadata = self._file.metadata
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        if sum(group.num_rows for group in groups) < metadata.num_rows:
            raise pa.ArrowInvalid(f"its row groups lack some of its {metadata.num_rows} rows")
        # Row groups share out the file by their sizes, since some writers' offsets are wrong.
        weights = [max(group.total_byte_size, 1) for group in groups]
        size, total, before = self._size or 0, sum(weights), 0
        for group, weight in zip(groups, weights, strict=True):
            yield group.num_rows, before * size // total, weight * size // total
            before += weight

    def group_starts(self) -> list[int]:
        with self._blaming_the_file():
            return [start for _, start, _ in self._groups()]

    def batches(self, columns: Columns, begin: int, end: int) -> Batches:
        names = None if columns is None else self._outermost(columns)
        rows = _FIRST_ROWS
        for number, (group_rows, start, size) in enumerate(self._groups()):
            if not begin <= start < end or group_rows == 0:
                continue
            done = 0
            for batch in self._file.iter_batches(rows, [number], names, use_threads=False):
                done += batch.num_rows
                yield batch, start - begin + size * done // group_rows
                # Only decoding tells how large rows are: a dictionary can hide any size.
                fitting = batch.num_rows * _CHUNK_BYTES // (batch.get_total_buffer_size() + 1)
                rows = max(1, min(fitting, 2 * rows, _MOST_ROWS))
                self._file.reader.set_batch_size(rows)
            if done != group_rows:
                raise pa.ArrowInvalid(f"a row group has {done} of its {group_rows} rows")

    @staticmethod
    def _outermost(columns: list[list[str]]) -> list[str]:
        return sorted({".".join(c) for c in columns if len(c) == 1 or c[:1] not in columns})


class ArrowFile(_TableFile):
    _NAME = "Arrow"
    _map: mmap.mmap | None = None

    @cached_property
    def _input(self) -> tuple[Any, bool]:
        """What to read, and whether it is in the file format, not the stream format."""
        magic = b"ARROW1"
        if isinstance(self._source, bytes):
            with open(self._source, "rb") as file:
                return self._mapped(file), file.read(len(magic)) == magic
        stream = _Stream(self._source, self._size)
        is_file = stream.peek(len(magic)) == magic
        if is_file and not stream.seekable():
            with self._spooled(stream) as copy:
                return self._mapped(copy), True
        return stream, is_file

    def _mapped(self, file: Any) -> Any:
        self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return pa.BufferReader(pa.py_buffer(self._map))

    def _open(self, fields: list[int] | None) -> Any:
        source, is_file = self._input
        if source.seekable():
            source.seek(0)
        options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=fields)
        return (pa.ipc.open_file if is_file else pa.ipc.open_stream)(source, options=options)

    @cached_property
    def _whole(self) -> Any:
        return self._open(None)

    def schema(self) -> Any:
        return self._whole.schema

    def batches(self, columns: Columns, begin: int, end: int) -> Batches:
        source, is_file = self._input
        reader = self._whole
        if columns is not None and source.seekable():
            reader = self._open(field_numbers(self.schema(), columns))
        count = reader.num_record_batches if is_file else 0
        touched = 0
        for number, batch in enumerate(map(reader.get_batch, range(count)) if is_file else reader):
            batch.validate()
            size = batch.get_total_buffer_size()
            step = max(1, batch.num_rows * _MAPPED_BYTES // (size + 1))
            position = (self._size or 0) * number // count if is_file else source.tell()
            for first in range(0, batch.num_rows, step):
                piece = batch.slice(first, step)
                piece.validate()
                yield piece, position
                touched += size * piece.num_rows // batch.num_rows
                if self._map is not None and touched > _MAPPED_BYTES // 2:
                    # Or every page that was read would count as ours until the file ends.
                    self._map.madvise(mmap.MADV_DONTNEED)
                    touched = 0
        # Zeros, as in an unfinished download, read as a stream's end too.
        if not is_file and source.read(1):
            raise pa.ArrowInvalid("more follows the end of its stream, as when files are joined")
