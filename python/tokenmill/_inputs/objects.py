"""Python objects as inputs: iterables, `datasets` and Arrow tables."""

from __future__ import annotations

import io
import itertools
import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from typing import Any

from tokenmill import _native
from tokenmill._inputs import Readers
from tokenmill._inputs.calling_thread import CallingThread
from tokenmill._inputs.paths_or_texts import are_paths, as_paths, first_items
from tokenmill._inputs.tables import Batches, Columns, Table, field_numbers

_DATASET_ROWS = 256


class Given(ABC):
    """An input that is read once, and only ever touched by the thread that called prepare()."""

    is_table = False

    def __init__(self, original: object) -> None:
        self.name = f"<{type(original).__name__}>"
        self.readers = Readers(self)
        self.thread = CallingThread(self.readers)
        self._keys: set[str] = set()  # How the fields in use can start, in lower case.
        self._reads_text = True

    def use_only(self, fields: list[str]) -> None:
        """The other fields may then hold anything, such as images. With none, all are used.

        The first is the text's, or empty for conversations.
        """
        self._reads_text = not fields or fields[0] != ""
        paths = [field.lower().split(".") for field in fields]
        self._keys = {".".join(path[: i + 1]) for path in paths for i in range(len(path))}

    def sample(self, fields: list[str], count: int) -> list[str]:
        """As Host::sample_given() in src/formats/host.h."""
        encode = json.JSONEncoder(default=_as_json_or_null, skipkeys=True).encode
        wanted = {*fields, "text"}

        def spelled(record: Mapping[Any, Any]) -> str:
            try:
                return encode(
                    {k: v if str(k).lower() in wanted else None for k, v in record.items()}
                )
            except (ValueError, RecursionError):
                return "{}"  # Reading it will say what is wrong.

        return self.thread.call(lambda: [*map(spelled, self._first_records(set(fields), count))])

    @abstractmethod
    def _first_records(self, fields: set[str], count: int) -> list[dict[Any, Any]]: ...

    def open(self) -> Given:
        return self

    def _fail(self, problem: str) -> _native.Error:
        return _native.Error(f"{self.name}: {problem}")


class _Rows(Given):
    """As JSON Lines, so that they fare as a file's would."""

    def __init__(self, original: object, items: Iterator[Any], options: Mapping[str, Any]) -> None:
        super().__init__(original)
        self._items: Iterator[tuple[int, Any]] = enumerate(items, 1)
        self._text_field = options.get("text_field") or "text"
        self._encode = json.JSONEncoder(ensure_ascii=False, default=_as_json).encode
        self._pending = memoryview(b"")

    def _first_records(self, fields: set[str], count: int) -> list[dict[Any, Any]]:
        taken = []
        for number, item in self._items:
            keys = list(item.keys()) if hasattr(item, "keys") else []
            may_be_chat = any(str(key).lower() in fields for key in keys)
            # A generator may go on to change what it gave.
            taken.append((number, {k: _snapshot(item[k]) for k in keys} if may_be_chat else item))
            if not may_be_chat or number == count:
                break
        self._items = itertools.chain(taken, self._items)
        return [item for _, item in taken if isinstance(item, dict)]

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
        if self._reads_text and not any(
            self._text_field.lower().startswith(str(key).lower()) for key in record
        ):
            # It will be rejected, with the names of the fields that could have been meant.
            record |= {key: item[key] for key in keys if isinstance(item[key], str)}
        return record


def _snapshot(value: Any, depth: int = 8) -> Any:
    """The depth is that of a tool call's arguments, and ends a cycle."""
    if depth and isinstance(value, dict):
        return {key: _snapshot(item, depth - 1) for key, item in value.items()}
    if depth and isinstance(value, list):
        return [_snapshot(item, depth - 1) for item in value]
    return bytearray(value) if isinstance(value, bytearray) else value


def _as_json_or_null(value: Any) -> Any:
    try:
        return _as_json(value)
    except TypeError:
        return None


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

    def _first_records(self, fields: set[str], count: int) -> list[dict[Any, Any]]:
        names = [name for name in self._schema.names if name.lower() in fields]
        if not names:
            return [dict.fromkeys(self._schema.names)]
        names += [name for name in self._schema.names if name.lower() == "text"]
        batches = iter(self._read([[name] for name in names]))
        taken = []
        records: list[dict[Any, Any]] = []
        for batch in batches:
            taken.append(batch)
            batch.validate()
            with suppress(
                KeyError, ValueError, OverflowError
            ):  # Reading it will say what is wrong.
                records += batch.select(names).slice(0, count - len(records)).to_pylist()
            if sum(map(len, taken)) >= count:
                break
        if batches is self._read(None):  # A reader, which can't start over.
            self._read = lambda _: itertools.chain(taken, batches)
        return records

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
    batches = iter(reader)
    return _GivenTable(table, reader.schema, lambda _: batches)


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
