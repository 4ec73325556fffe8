"""What `tokenmill.stream` returns."""

from __future__ import annotations

import json
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NoReturn

from tokenmill import Error, UsageError, _native
from tokenmill._inputs import Readers
from tokenmill.loader import _torch
from tokenmill.loader._arguments import whole
from tokenmill.loader._torch import Batch


class Stream:
    """One rank's batches. Loops, `step`, `epoch`, `skip` and `set_epoch` work as on a `Loader`."""

    def __init__(
        self,
        native: _native.Stream,
        readers: Readers,
        to_tensors: Callable[[Batch], Batch] | None,
        assumed_alone: bool,
    ) -> None:
        self._native, self._readers, self._to_tensors = native, readers, to_tensors
        self._assumed_alone = assumed_alone
        self._finished = False
        self._resumed_in = 0  # The epoch of a state that was just loaded.
        # It also runs at exit, while the threads can still come back from Python.
        weakref.finalize(self, _close_from_any_thread, native, readers)

    def __iter__(self) -> Iterator[Batch]:
        if self._assumed_alone and _torch.distributed_place() != (0, 1):
            raise UsageError(
                "this stream was made before torch.distributed was set up, so all ranks would get "
                "the same batches; make it afterwards, or give it rank and world_size"
            )
        self._resumed_in = 0
        if self._finished:
            self.set_epoch(self.epoch + 1)
        return self._batches()

    def _batches(self) -> Iterator[Batch]:
        batches = iter(self._native.next, None)
        yield from map(self._to_tensors, batches) if self._to_tensors else batches
        self._finished = True

    def __len__(self) -> int:
        if (steps := self._native.steps()) is None:
            raise TypeError("a stream has a len() only if steps or tokens alone say where it ends")
        return steps

    def __bool__(self) -> bool:
        return True  # Otherwise it would go by len().

    @property
    def step(self) -> int:
        return self._native.step()

    @property
    def epoch(self) -> int:
        return self._native.lap()

    def skip(self, steps: int) -> None:
        """Passes over so many steps. The next batch waits until they have been read."""
        self._native.skip(whole("steps", steps))

    def set_epoch(self, epoch: int) -> None:
        if whole("epoch", epoch) < self._resumed_in:
            raise UsageError(
                f"the state that was just loaded is in epoch {self.epoch}, so set_epoch({epoch}) "
                "would repeat data; loop over range(batches.epoch, epochs)"
            )
        if self._finished or epoch != self.epoch:
            self._native.start_lap(int(epoch))
            self._finished, self._resumed_in = False, 0

    def state_dict(self) -> dict[str, Any]:
        """Where this rank is, after the batches that it has handed out, as plain JSON data."""
        state: dict[str, Any] = json.loads(self._native.state())
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Goes on from a `state_dict()`. Other data, settings or world size raise `Error`."""
        try:
            text = json.dumps(dict(state))
        except (TypeError, ValueError):
            text = ""  # Refused like anything else that is no state.
        self._native.load_state(text)
        self._finished, self._resumed_in = False, self.epoch

    def stats(self) -> dict[str, Any]:
        """The `Loader`'s waiting times, and what became of the records that this rank has read."""
        stats: dict[str, Any] = json.loads(self._native.stats())
        elapsed = stats["elapsed_seconds"]
        return stats | {"wait_share": stats["wait_seconds"] / elapsed if elapsed else 0.0}

    def close(self) -> None:
        """Ends its threads. That also happens once nothing refers to it, and at exit."""
        _close(self._native, self._readers)

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise Error(
            "a stream can't be pickled or copied; save its state_dict(), and give a DataLoader "
            "num_workers=0"
        )

    # As for the Loader: this is how a DataLoader finds it to be an IterableDataset.
    @property  # type: ignore[misc]
    def __class__(self) -> type[Stream]:
        _torch.declare_iterable(Stream)
        return Stream


def _close(native: _native.Stream, readers: Readers) -> None:
    if native.close():
        readers.close()


def _close_from_any_thread(native: _native.Stream, readers: Readers) -> None:
    """The garbage collector may call this on one of the very threads that it has to wait for."""
    if threading.get_ident() == threading.main_thread().ident:
        _close(native, readers)
    else:
        with suppress(KeyboardInterrupt):  # Which is how closing ends a stage that is at work.
            threading.Thread(target=_close, args=(native, readers), daemon=False).start()
