"""A user's function of one sample, applied to batches. docs/sharing.md has its contract."""

from __future__ import annotations

import functools
import hashlib
import inspect
import json
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tokenmill import Error, UsageError, _native
from tokenmill._loader._torch import Batch
from tokenmill._text import warn_caller

Layout = list[tuple[str, str, list[int]]]  # Each array's name, type and shape.


class Transform:
    """A shared result is filed under the function's arguments, so it can't be another sample's."""

    def __init__(self, function: Any, seed: int, share_key: bytes | None) -> None:
        if not callable(function):
            raise UsageError(f"transform must be a function of a sample, not {function!r}")
        self._function: Callable[..., Any] = function
        self._seed = seed if _takes_seed(function) else None
        self._share_key = share_key
        self._shared = None if share_key is None else _native.SharedBytes(b"transform " + share_key)
        self._show_warnings()

    def __reduce__(self) -> tuple[Any, ...]:
        return Transform, (self._function, self._seed or 0, self._share_key)

    def of_batch(self, batch: Batch, sides: int, place: tuple[int, int, int]) -> Batch:
        """`place` is the run's number, the first sample's, and the rank if samples count by it."""
        lap, first, rank = place
        count = len(batch["input_ids"]) // sides
        results: list[bytes | None] = [None] * count
        # Jobs in step divide a batch between them: each passes over what another has begun.
        for wait in (False, True):
            for i in range(count):
                if results[i] is None:
                    rows = i if sides == 1 else slice(i, None, count)
                    sample = {name: np.ascontiguousarray(v[rows]) for name, v in batch.items()}
                    results[i] = self._result(sample, sides, (lap, first + i, rank), wait)
        self._show_warnings()
        return _stacked([result for result in results if result is not None], sides)

    def of_sample(self, sample: Batch, sides: int, place: tuple[int, int, int]) -> Batch:
        batch = self.of_batch({n: v.reshape(sides, -1) for n, v in sample.items()}, sides, place)
        return {name: values[0, ...] for name, values in batch.items()} if sides == 1 else batch

    def stats(self) -> tuple[int, int]:
        return self._shared.stats() if self._shared else (0, 0)

    def leave(self) -> None:
        self._shared = None

    def _result(self, sample: Batch, sides: int, place: object, wait: bool) -> bytes | None:
        keywords = {} if self._seed is None else {"seed": _seed_of(self._seed, place)}

        def make() -> bytes:
            try:
                return _flattened(self._function(sample, **keywords), sides)
            except StopIteration as error:  # A loop would take it for the end of the data.
                raise Error("transform raised StopIteration; it must return a result") from error

        if self._shared is None:
            return make()
        head = f"{keywords} {sides} {list(sample)}\n".encode()
        return self._shared.get(b"".join([head, *sample.values()]), make, wait)

    def _show_warnings(self) -> None:
        for message in self._shared.take_warnings() if self._shared else ():
            warn_caller(message)


def _takes_seed(function: Callable[..., Any]) -> bool:
    try:
        seed = inspect.signature(function).parameters.get("seed")
    except (TypeError, ValueError):  # Some built-in functions have no signature.
        return False
    return seed is not None and seed.default is seed.empty


def _seed_of(seed: int, place: object) -> int:
    digest = hashlib.blake2b(f"{seed} {place}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def _flattened(returned: object, sides: int) -> bytes:
    """A line of JSON with the Layout, then the values. Unshared results take the same way."""
    if not isinstance(returned, Mapping) or not returned:
        what = "an empty dict" if isinstance(returned, Mapping) else type(returned).__name__
        raise Error(f"transform must return a dict of arrays, not {what}")
    arrays = {}
    for name, value in returned.items():
        array = arrays[name] = np.asarray(value)
        if not isinstance(name, str) or array.dtype.kind not in "biufc":
            raise Error(
                f"transform returned {name!r} with the type {array.dtype}; it must return numbers "
                "or booleans, under names that are strings"
            )
        if sides == 2 and array.shape[:1] != (2,):
            raise Error(
                f"transform returned {name!r} with the shape {array.shape}; for a preference pair "
                "it must start with 2, for the chosen row and the rejected one"
            )
    layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    return b"".join([json.dumps(layout).encode(), b"\n", *(a.tobytes() for a in arrays.values())])


@functools.lru_cache(16)
def _layout(line: bytes) -> Layout:
    return list(map(tuple, json.loads(line)))


def _stacked(results: list[bytes], sides: int) -> Batch:
    line = results[0][: results[0].index(b"\n") + 1]
    for result in results:
        if not result.startswith(line):
            first, other = (_layout(r[: r.index(b"\n")]) for r in (line, result))
            raise Error(
                f"transform returned {first} for one sample and {other} for another; a batch needs "
                "the same names in the same order, types and shapes, so pad them"
            )
    batch, at = {}, len(line)
    for name, kind, shape in _layout(line):
        parts = [np.frombuffer(result, kind, math.prod(shape), at) for result in results]
        at += parts[0].nbytes
        # Of pairs, all the chosen rows come first.
        stack = np.stack([part.reshape(shape) for part in parts], axis=sides - 1)
        batch[name] = stack.reshape(sides * len(results), *shape[sides - 1 :])
    return batch
