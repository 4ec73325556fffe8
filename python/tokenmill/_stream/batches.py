"""What `tokenmill.stream` returns."""

from __future__ import annotations

import json
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn

from tokenmill import Error
from tokenmill._inputs import Readers
from tokenmill._loader._arguments import whole
from tokenmill._loader._batches import Batches
from tokenmill._loader._torch import Batch
from tokenmill._native import Stream as NativeStream

if TYPE_CHECKING:
    from tokenmill._loader._gpu import GpuFeed
    from tokenmill._loader._transform import Transform


class Stream(Batches):
    """One rank's batches. Loops, `step`, `epoch`, `skip` and `set_epoch` work as on a `Loader`."""

    _NAME = "stream"
    _NO_LEN = "a stream has a len() only if steps or tokens alone say where it ends"
    _native: NativeStream

    def __init__(
        self,
        native: NativeStream,
        readers: Readers,
        transform: Transform | None,
        to_tensors: Callable[[Batch], Batch] | None,
        gpu: GpuFeed | None,
        rank: int,
        assumed_alone: bool,
    ) -> None:
        super().__init__(transform, assumed_alone)
        self._native, self._readers, self._to_tensors = native, readers, to_tensors
        self._gpu, self._rank = gpu, rank
        # It also runs at exit, while the threads can still come back from Python.
        weakref.finalize(self, _close_from_any_thread, native, readers)

    def __iter__(self) -> Iterator[Batch]:
        self._begin_loop()
        self._just_resumed = False
        return self._batches()

    def _next_sample(self) -> tuple[int, int, int]:
        return self.epoch, self._native.next_sample(), self._rank

    def skip(self, steps: int) -> None:
        """Passes over so many steps. The next batch waits until they have been read."""
        self._native.skip(whole("steps", steps))

    def state_dict(self) -> dict[str, Any]:
        """Where this rank is, after the batches that it has handed out, as plain JSON data."""
        return self._state()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Goes on from a `state_dict()`. Other data, settings or world size raise `Error`."""
        self._native.load_state(self._as_json(state))
        self._finished, self._just_resumed = False, True

    def stats(self) -> dict[str, Any]:
        """The `Loader`'s waiting times, and what became of the records that this rank has read."""
        return self._completed(json.loads(self._native.stats()))

    def close(self) -> None:
        """Ends its threads. That also happens once nothing refers to it, and at exit."""
        _close(self._native, self._readers)
        if self._transform:
            self._transform.leave()

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise Error(
            "a stream can't be pickled or copied; save its state_dict(), and give a DataLoader "
            "num_workers=0"
        )


def _close(native: NativeStream, readers: Readers) -> None:
    if native.close():
        readers.close()


def _close_from_any_thread(native: NativeStream, readers: Readers) -> None:
    """The garbage collector may call this on one of the very threads that it has to wait for."""
    if threading.get_ident() == threading.main_thread().ident:
        _close(native, readers)
    else:
        with suppress(KeyboardInterrupt):  # Which is how closing ends a stage that is at work.
            threading.Thread(target=_close, args=(native, readers), daemon=False).start()
