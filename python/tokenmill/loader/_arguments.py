"""Turns the Loader's arguments into what the native one takes. That one checks their ranges."""

from __future__ import annotations

import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple, TypeAlias, TypeVar

from tokenmill import UsageError, _native
from tokenmill.dataset import Dataset, folder_url

Source: TypeAlias = str | os.PathLike[str] | Dataset
Sources: TypeAlias = Source | Sequence[Source] | Mapping[Any, float]
PerSource: TypeAlias = Mapping[Any, Any] | Sequence[Any]

FIELDS = ("input_ids", "labels", "position_ids", "cu_seqlens")
_Choice = TypeVar("_Choice", bound=Enum)


class SourceSpec(NamedTuple):
    path: str
    split: str = "train"
    domain: str | None = None
    resample: int | None = None


def whole(name: str, value: Any, bits: int = 64) -> int:
    """Takes 1e9 too, which is how token counts are written."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number: Any = value
        if 0 <= number < 2**bits and number == int(number):
            return int(number)
    raise UsageError(f"{name} must be a whole number from 0 to 2**{bits} - 1, not {value!r}")


def size(name: str, value: Any) -> int:
    if not isinstance(value, str):
        return whole(name, value)
    if value.isascii() and (parsed := _native.parse_size(value)):
        return parsed
    raise UsageError(f'{name} must be a number of bytes, or a size such as "64G", not {value!r}')


def real(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise UsageError(f"{name} must be a number, not {value!r}")
    return float(value)


def choice(name: str, value: Any, kind: type[_Choice]) -> _Choice:
    for member in kind:
        if value == member.name.lower():
            return member
    names = ", ".join(f'"{member.name.lower()}"' for member in kind)
    raise UsageError(f"{name} must be one of {names}, not {value!r}")


def batch_fields(fields: Iterable[str]) -> _native.BatchFields:
    wanted = set(fields)
    if "input_ids" not in wanted or not wanted <= set(FIELDS):
        raise UsageError(f"fields must list input_ids and any of {FIELDS[1:]}, not {fields!r}")
    return _native.BatchFields(*(field in wanted for field in FIELDS[1:]))


class SourceList:
    """The sources in their order, which the other arguments refer to."""

    def __init__(self, sources: Sources) -> None:
        several = isinstance(sources, Mapping | Sequence) and not isinstance(sources, str | bytes)
        given: list[Any] = list(sources) if several else [sources]  # type: ignore[arg-type]
        self.specs = [_spec(source) for source in given]
        self.names = [_name(source) for source in given]
        weights = sources.values() if isinstance(sources, Mapping) else ()
        self.weights = [real("a weight", weight) for weight in weights]

    def values(self, name: str, given: PerSource, absent: Any) -> list[Any]:
        """One for each source, from a list of as many or a dict of some."""
        if isinstance(given, Mapping):
            found = {_spec(source): value for source, value in given.items()}
            for source in given:
                if _spec(source) not in self.specs:
                    raise UsageError(f"{name} names {_name(source)!r}, which is not a source")
            return [found.get(spec, absent) for spec in self.specs]
        if not isinstance(given, Sequence) or len(given) != len(self.specs):
            raise UsageError(f"{name} must be a dict of sources, or a list with a value for each")
        return list(given)

    def resampled(self, resample: int | PerSource | None) -> list[SourceSpec]:
        if resample is None:
            return self.specs
        given = resample if isinstance(resample, Mapping | Sequence) else [resample]
        counts = self.values("resample", given, None)
        return [
            spec._replace(resample=None if count is None else whole("resample", count))
            for spec, count in zip(self.specs, counts, strict=True)
        ]

    def schedule(self, schedule: Mapping[int, PerSource] | None) -> dict[int, list[float]]:
        if not isinstance(schedule, Mapping | None):
            raise UsageError("schedule must be a dict from steps to the weights from there on")
        return {
            whole("a step of the schedule", step): [
                real("a weight", weight) for weight in self.values("schedule", weights, 0)
            ]
            for step, weights in (schedule or {}).items()
        }


def _spec(source: Any) -> SourceSpec:
    """The path is absolute, since a worker process may be in another folder."""
    if isinstance(source, Dataset):
        return SourceSpec(source._folder, source._split, source._domain)
    if not isinstance(source, str | os.PathLike):
        raise UsageError(f"a source is a path or a tokenmill.Dataset, not {source!r}")
    path = os.fsdecode(source)
    if not path or "\0" in path:
        raise UsageError(f"a source's path must not be empty or hold a NUL, as {path!r} does")
    if url := folder_url(path):
        return SourceSpec(url)
    return SourceSpec(os.path.realpath(path) if os.path.isdir(path) else os.path.abspath(path))


def _name(source: Any) -> str:
    if not isinstance(source, Dataset):
        return os.fsdecode(source)
    split = [] if source._split == "train" else [source._split]
    domain = [] if source._domain is None else [source._domain]
    return ":".join([source._folder, *split, *domain])
