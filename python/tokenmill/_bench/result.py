"""The result of every benchmark, and its JSON file. docs/bench.md specifies the format."""

from __future__ import annotations

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tokenmill import Error

FORMAT_VERSION = 1
MOST_BYTES = 16 << 20  # So that a corpus named by mistake is not loaded.
LARGEST_VALUE = 1e100  # Sums of values can't overflow.


@dataclass
class Metric:
    unit: str
    higher_is_better: bool
    values: list[float] = field(default_factory=list)  # One a repeat, in the order measured.

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def spread(self) -> float:
        """Half the range of the repeats, as a share of their median."""
        return (max(self.values) - min(self.values)) / 2 / abs(self.median or float("inf"))


@dataclass
class Result:
    command: str
    settings: dict[str, Any]
    hardware: dict[str, Any]
    versions: dict[str, Any]
    metrics: dict[str, Metric] = field(default_factory=dict)

    def add(self, name: str, *values: float, unit: str, higher_is_better: bool) -> None:
        """Adds repeats to a metric, which may be new."""
        self.metrics.setdefault(name, Metric(unit, higher_is_better)).values.extend(values)

    def to_json(self, indent: int | None = None) -> str:
        members = {"format_version": FORMAT_VERSION} | asdict(self)
        return json.dumps(members, indent=indent, allow_nan=False)

    def save(self, folder: Path, name: str = "") -> Path:
        path = folder / (name or f"{self.command}.json")
        write_file(path, f"{self.to_json(indent=1)}\n".encode())
        return path

    @staticmethod
    def load(path: str | Path) -> Result:
        try:
            with open(path, "rb") as file:
                return _parse(file.read(MOST_BYTES + 1))
        except OSError as error:
            cause = f"cannot read it: {error.strerror}"
        except json.JSONDecodeError as error:
            cause = f"it is not JSON (line {error.lineno}, column {error.colno}: {error.msg})"
        except UnicodeDecodeError:
            cause = "it is not UTF-8 text"
        except RecursionError:
            cause = "it is nested too deeply"
        except ValueError as error:
            cause = str(error)
        raise Error(f"{path}: {cause}; pass a JSON file that `tokenmill bench` wrote")


def write_file(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise Error(f"{path}: cannot write it: {error.strerror}") from None


def _parse(content: bytes) -> Result:
    if not content.strip():
        raise ValueError("it is empty")
    if len(content) > MOST_BYTES:
        raise ValueError(f"it is over {MOST_BYTES >> 20} MB")
    found = json.loads(content, object_pairs_hook=_without_duplicates)
    version = _member(found, "format_version", int, "it")
    if version != FORMAT_VERSION:
        raise ValueError(
            f"it has format version {version}, and this tokenmill reads {FORMAT_VERSION} "
            "(a newer one may read it)"
        )
    return Result(
        _member(found, "command", str, "it"),
        _member(found, "settings", dict, "it"),
        _member(found, "hardware", dict, "it"),
        _member(found, "versions", dict, "it"),
        {name: _metric(name, item) for name, item in _member(found, "metrics", dict, "it").items()},
    )


def _metric(name: str, found: object) -> Metric:
    owner = f"the metric {json.dumps(name, ensure_ascii=False)}"
    values = _member(found, "values", list, owner)
    if not values:
        raise ValueError(f"{owner} has no values")
    for value in values:
        if type(value) not in (int, float) or not abs(value) <= LARGEST_VALUE:
            raise ValueError(
                f"{owner} has the value {json.dumps(value):.40}, which is no measurement"
            )
    unit = _member(found, "unit", str, owner)
    return Metric(unit, _member(found, "higher_is_better", bool, owner), values)


_KINDS = {
    int: "a whole number",
    str: "a string",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}


def _member(found: object, name: str, kind: type, owner: str) -> Any:
    if not isinstance(found, dict):
        raise ValueError(f"{owner} is not a JSON object")
    if name not in found:
        raise ValueError(f'{owner} has no "{name}"')
    if type(found[name]) is not kind:
        raise ValueError(f'{owner} has a "{name}" that is not {_KINDS[kind]}')
    return found[name]


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members:
            raise ValueError(f"it has {json.dumps(name, ensure_ascii=False)} twice in one object")
        members[name] = value
    return members
