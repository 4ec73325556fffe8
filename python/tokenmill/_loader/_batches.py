"""What a Loader and a stream have in common."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from tokenmill import Error, UsageError, _native
from tokenmill._loader import _torch
from tokenmill._loader._arguments import whole
from tokenmill._loader._torch import Batch

if TYPE_CHECKING:
    from tokenmill._loader._gpu import GpuFeed
    from tokenmill._loader._transform import Transform


class _Place(NamedTuple):
    state: str
    step: int


class Batches:
    """The place in a run, and the way from a native batch to the one that is handed out."""

    _NAME: ClassVar[str]
    _NO_LEN: ClassVar[str]
    _native: _native.Loader | _native.Stream
    _to_tensors: Callable[[Batch], Batch] | None
    _gpu: GpuFeed | None

    def __init__(self, transform: Transform | None, assumed_alone: bool) -> None:
        self._transform = transform
        self._assumed_alone = assumed_alone
        self._finished = False
        self._just_resumed = False  # From load_state_dict() to the next loop or move.
        self._before: _Place | None = None  # While a batch is being transformed.
        self._taken_back = 0  # Batches whose transform failed.
        self._transform_seconds = self._last_transform_seconds = 0.0

    def __len__(self) -> int:
        """The steps of the whole run, the same on every rank."""
        return self._finite(self._native.steps())

    def __bool__(self) -> bool:
        return True  # Otherwise it would go by len(), which a run without end doesn't have.

    @property
    def step(self) -> int:
        """The number of the next step, from 0."""
        return self._before.step if self._before else self._native.step()

    @property
    def epoch(self) -> int:
        """The number of this run, as `set_epoch` counts. A resumed loop of epochs starts here."""
        return self._native.lap()

    def set_epoch(self, epoch: int) -> None:
        """Goes to the start of run number `epoch`, each with its own shuffle, if not in it now."""
        epoch = whole("epoch", epoch)
        if self._just_resumed and epoch < self.epoch:
            raise UsageError(
                f"set_epoch({epoch}) would repeat data, since the state that was just loaded is in "
                f"epoch {self.epoch}; loop over range({self._NAME.lower()}.epoch, epochs)"
            )
        if epoch != self.epoch or self._is_spent():
            self._start_lap(epoch)
            self._just_resumed = False

    def _is_spent(self) -> bool:
        return self._finished

    def _start_lap(self, lap: int) -> None:
        self._native.start_lap(lap)
        self._finished = False

    def _finite(self, count: int | None) -> int:
        if count is None:
            raise TypeError(self._NO_LEN)
        return count

    def _begin_loop(self) -> None:
        if self._assumed_alone and _torch.distributed_place() != (0, 1):
            raise UsageError(
                f"this {self._NAME} was made before torch.distributed was set up, so all ranks "
                "would get the same batches; make it afterwards, or give it rank and world_size"
            )
        if self._finished:
            self._start_lap(self.epoch + 1)

    def _batches(self) -> Iterator[Batch]:
        # A transform needs the host's arrays.
        batches = self._gpu.batches(self._native) if self._gpu and not self._transform else None
        if batches is None:
            batches = iter(self._next_transformed if self._transform else self._native.next, None)
            batches = map(self._to_tensors, batches) if self._to_tensors else batches
        yield from batches
        self._finished = True

    def _next_transformed(self) -> Batch | None:
        """Until the batch is whole, a state is from before it, and a failure goes back there."""
        assert self._transform
        native, place = self._native, self._next_sample()
        before = self._before = _Place(native.state(), native.step())
        try:
            if (batch := native.next()) is None:
                return None
            start = time.perf_counter()
            batch = self._transform.of_batch(batch, native.rows_a_sample(), place)
            self._last_transform_seconds = time.perf_counter() - start
            self._transform_seconds += self._last_transform_seconds
            return batch
        except BaseException:
            if native.step() != before.step:
                native.load_state(before.state)
                self._taken_back += 1
            raise
        finally:
            self._before = None

    def _next_sample(self) -> tuple[int, int, int]:
        return self.epoch, self._native.next_sample(), 0

    def _state(self) -> dict[str, Any]:
        before = self._before
        state: dict[str, Any] = json.loads(before.state if before else self._native.state())
        return state

    def _as_json(self, state: Mapping[str, Any]) -> str:
        try:
            return json.dumps(dict(state))
        except (TypeError, ValueError) as error:
            raise Error(
                f"the {self._NAME.lower()} state is not one; pass what state_dict() returned"
            ) from error

    def _completed(self, stats: dict[str, Any]) -> dict[str, Any]:
        """The native figures, with the transform's added."""
        made, taken = self._transform.stats() if self._transform else (0, 0)
        stats["batches"] -= self._taken_back
        stats["pieces_made"] += made
        stats["pieces_taken"] += taken
        stats["wait_seconds"] += self._transform_seconds
        stats["elapsed_seconds"] += self._last_transform_seconds
        elapsed = stats["elapsed_seconds"]
        return stats | {"wait_share": stats["wait_seconds"] / elapsed if elapsed else 0.0}

    # DataLoader asks isinstance(batches, IterableDataset), which reads this. Inheriting from that
    # class would import torch, and registering with it any earlier fails if torch comes later.
    @property  # type: ignore[misc]
    def __class__(self) -> type[Batches]:
        _torch.declare_iterable(Batches)
        return type(self)
