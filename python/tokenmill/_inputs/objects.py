"""Python objects as inputs: iterables, `datasets` and Arrow tables."""

from __future__ import annotations

import io
import itertools
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any

from tokenmill import _native
from tokenmill._inputs import Readers
from tokenmill._inputs.calling_thread import CallingThread
from tokenmill._inputs.paths_or_texts import are_paths, as_paths, first_items
from tokenmill._inputs.tables import Batches, Columns, Table, field_numbers

_DATASET_ROWS = 256


class Given:
    """An input that is read once, and only ever touched by the thread that called prepare()."""

    is_table = False

    def __init__(self, original: object) -> None:
        self.name = f"<{type(original).__name__}>"
        self.readers = Readers(self)
        self.thread = CallingThread(self.readers)
        self._keys: set[str] = set()  # How the fields in use can start, in lower case.

    def use_only(self, fields: list[str]) -> None:
        """The other fields may then hold anything, such as images. With none, all are used."""
        paths = [field.lower().split(".") for field in fields]
        self._keys = {".".join(path[: i + 1]) for path in paths for i in range(len(path))}

    def open(self) -> Given:
        return self

    def _fail(self, problem: str) -> _native.Error:
        return _native.Error(f"{self.name}: {problem}")


class _Rows(Given):
    """As JSON Lines, so that they fare as a file's would."""

    def __init__(self, original: object, items: Iterator[Any], options: Mapping[str, Any]) -> None:
        super().__init__(original)
        self._items = enumerate(items, 1)
        self._text_field = options.get("text_field") or "text"
        self._encode = json.JSONEncoder(ensure_ascii=False, default=_as_json).encode
        self._pending = memoryview(b"")

    def read_some(self, _offset: int, size: int) -> bytes:
        if not self._pending:
            self._pending = memoryview(self.thread.call(lambda: self._lines(size)))
        piece, self._pending = self._pending[:size], self._pending[size:]
        return bytes(piece)

    def _lines(self, size: int) -> bytes:
        lines = []
        for number, item in self._items:
            try:
                # A lone surrogate becomes its JSON escape.
                line = self._encode(self._record(item)).encode(errors="backslashreplace")
            except (TypeError, ValueError, RecursionError) as error:
                raise self._fail(f"item {number} can't be a record: {error}") from error
            lines.append(line)
            size -= len(line) + 1
            if size <= 0 or self.readers.stopped:
                break
        return b"\n".join([*lines, b""])

    def _record(self, item: Any) -> dict[Any, Any]:
        if isinstance(item, str) or not hasattr(item, "keys"):
            return {self._text_field: item}
        keys = list(item.keys())
        if not self._keys:
            return {key: item[key] for key in keys}
        record = {key: item[key] for key in keys if str(key).lower() in self._keys}
        if not any(self._text_field.lower().startswith(str(key).lower()) for key in record):
            # It will be rejected, with the names of the fields that could have been meant.
            record |= {key: item[key] for key in keys if isinstance(item[key], str)}
        return record


def _as_json(value: Any) -> Any:
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="surrogateescape")
    if isinstance(value, Mapping):
        return dict(value)
    for method in ("isoformat", "tolist", "as_py"):
        if hasattr(value, method):
            return getattr(value, method)()
    if type(value).__name__ in ("UUID", "Decimal"):
        return str(value)
    raise TypeError(f"it holds a {type(value).__name__}; leave that out, or make it a string")


class _GivenTable(Given, Table):
    is_table = True

    def __init__(
        self, original: object, schema: Any, read: Callable[[Columns], Iterable[Any]]
    ) -> None:
        super().__init__(original)
        self._schema = schema
        self._read = read

    def schema(self) -> Any:
        return self._schema

    def batches(self, columns: Columns, begin: int, end: int) -> Batches:
        first = None
        for batch in self._read(columns):
            first = first or batch.schema
            # The engine would read the buffers as those of the first schema.
            if not batch.schema.equals(first):
                raise self._fail("its record batches differ in their schemas; cast them to one")
            batch.validate()  # It may be mapped from a damaged file.
            yield batch, 0

    def export_next(self, schema_address: int, array_address: int) -> int | None:
        # A run that is stopped has nothing left at these addresses.
        found = self.thread.call(lambda: next(self._batches, None))
        if found is None:
            return None
        found[0]._export_to_c(array_address, schema_address)
        return 0


def _dataset(dataset: Any) -> _GivenTable:
    schema = dataset.data.schema

    def read(columns: Columns) -> Iterator[Any]:
        names = [schema.names[number] for number in field_numbers(schema, columns)]
        # Unlike `data`, this goes through the indices that select() and shuffle() leave.
        for table in dataset.with_format("arrow").select_columns(names).iter(_DATASET_ROWS):
            yield from table.combine_chunks().to_batches()

    return _GivenTable(dataset, schema, read)


def _frame_rows(frame: Any) -> Iterator[dict[str, Any]]:
    """For a pandas frame that has no Arrow form, since a column mixes types or holds objects."""
    for index, *values in frame.itertuples(name=None):
        named = {} if frame.index.name is None else {str(frame.index.name): index}
        yield named | dict(zip(map(str, frame.columns), values, strict=True))


def _arrow_table(table: Any, options: Mapping[str, Any]) -> Given:
    import pyarrow as pa

    try:
        if isinstance(table, pa.RecordBatchReader):
            reader = table  # Through a C stream, its exceptions would lose their types.
        elif hasattr(table, "__arrow_c_stream__"):
            reader = pa.RecordBatchReader.from_stream(table)
        else:
            reader = pa.table(table).to_reader()
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, UnicodeError):
        if not hasattr(table, "itertuples"):
            raise
        return _Rows(table, _frame_rows(table), options)
    return _GivenTable(table, reader.schema, lambda _: reader)


def _is_table(value: object) -> bool:
    """Looks at the class, since an attribute of a lazy frame can be costly."""
    kind = type(value)
    streams = hasattr(kind, "__arrow_c_stream__") and hasattr(kind, "schema")
    return streams or hasattr(kind, "columns")


def paths_or_given(
    inputs: Any, options: Mapping[str, Any], warn: Callable[[str], None]
) -> list[Any] | Given:
    """For anything but one path, or a list that has been found to hold paths."""
    kind = type(inputs).__name__
    datasets = sys.modules.get("datasets")
    # With a transform, the rows are what that makes of them.
    if datasets and isinstance(inputs, datasets.Dataset) and inputs.format["type"] != "custom":
        return _dataset(inputs)
    if _is_table(inputs):
        return _arrow_table(inputs, options)
    if isinstance(inputs, Mapping):
        raise _native.UsageError(f"a {kind} is not one input; pass one of its splits or values")
    if isinstance(inputs, Set):
        raise _native.UsageError(f"a {kind} has no order, so no run would repeat; sort it")
    if isinstance(inputs, io.IOBase):
        raise _native.UsageError("pass a file by its path, or a generator of its documents")

    try:
        items = iter(inputs)
    except TypeError as error:
        raise _native.UsageError(f"pass paths, documents or a table, not a {kind}") from error
    start = first_items(items)
    items = itertools.chain(start, items)
    if not isinstance(inputs, list | tuple) and are_paths(start, False, warn):
        return as_paths(items)
    first = start[0] if start else ""
    is_record = isinstance(first, str | bytes) or hasattr(first, "keys")
    if _is_table(first) or (isinstance(first, Iterable) and not is_record):
        raise _native.UsageError(
            f"the items must be strings or dicts, and the first is a {type(first).__name__}"
        )
    return _Rows(inputs, items, options)
