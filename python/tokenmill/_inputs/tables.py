"""Hands record batches to the engine through Arrow's C data interface."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

# Each column is the names that lead to it through structs. None is all of them.
Columns = list[list[str]] | None
# With each record batch, about how many stored bytes have been read.
Batches = Iterator[tuple[Any, int]]


class Table(ABC):
    """What TableReader in src/formats/host.h describes.

    Batches go one at a time, since a C stream would turn exceptions into strings.
    """

    _batches: Batches

    @abstractmethod
    def schema(self) -> Any: ...

    @abstractmethod
    def batches(self, columns: Columns, begin: int, end: int) -> Batches: ...

    def export_schema(self, address: int) -> None:
        self.schema()._export_to_c(address)

    def start(self, columns: Columns, begin: int, end: int) -> None:
        self._batches = self.batches(columns, begin, end)

    def export_next(self, schema_address: int, array_address: int) -> int | None:
        for batch, position in self._batches:
            batch._export_to_c(array_address, schema_address)
            return position
        return None


def field_numbers(schema: Any, columns: Columns) -> list[int]:
    """Of the top-level fields that hold the columns."""
    wanted = schema.names if columns is None else {path[0] for path in columns}
    return [number for number, name in enumerate(schema.names) if name in wanted]
