"""What a Loader and its copies in DataLoader workers tell each other, through shared memory."""

from __future__ import annotations

import mmap
import os
import sys
import weakref
from typing import Any, NamedTuple

from tokenmill import Error

_MOST_WORKERS = 1024
# Words of the memory. A Loop for each worker follows them.
_WAS_READ, _MOVES, _EPOCH, _STEP, _LOOPS = range(5)
_BYTES = 8 * (_LOOPS + 3 * _MOST_WORKERS)


class Loop(NamedTuple):
    """A worker's last loop."""

    moves: int
    epoch: int
    finished: int


class WorkerBoard:
    """Each word has one writer at a time, so there is no lock that a killed worker could hold."""

    def __init__(self) -> None:
        self._owner = os.getpid()
        self._moves = 1  # How often the owner had been moved, when this copy last looked.
        self._map(None)
        self._words[_MOVES] = self._moves

    def _map(self, handle: int | None) -> None:
        """A forked worker inherits any memory, and only a spawned one needs a file handle."""
        self._handle = handle
        self._words = memoryview(mmap.mmap(-1 if handle is None else handle, _BYTES)).cast("Q")
        if handle is not None:
            weakref.finalize(self, os.close, handle)

    @property
    def was_read(self) -> bool:
        return bool(self._words[_WAS_READ])

    @was_read.setter
    def was_read(self, value: bool) -> None:
        self._words[_WAS_READ] = value

    def post_move(self, epoch: int, step: int) -> None:
        """Says that the workers' next loop starts here, whatever they did before."""
        if self._owner != os.getpid():
            self._owner = os.getpid()
            self._map(None)
        self._moves += 1
        self._words[_EPOCH], self._words[_STEP], self._words[_MOVES] = epoch, step, self._moves

    def take_move(self) -> int | None:
        """The epoch that was posted since this worker last looked."""
        if not self._is_parents() or self._moves == self._words[_MOVES]:
            return None
        if self._words[_STEP] != 0:
            raise Error(
                "persistent workers that are running can't go to the middle of an epoch; make a "
                "new DataLoader after load_state_dict() or skip()"
            )
        self._moves = self._words[_MOVES]
        return self._words[_EPOCH]

    def last_loop(self, worker: int) -> Loop | None:
        """That of the last process with this number, unless the owner was moved since."""
        at = _LOOPS + 3 * worker
        if self._is_parents() and worker < _MOST_WORKERS and self._words[at] == self._moves:
            return Loop(*self._words[at : at + 3])
        return None

    def post_loop(self, worker: int, workers: int, epoch: int, *, finished: bool) -> None:
        if not self._is_parents() or workers > _MOST_WORKERS:
            return
        # The next loop may have more workers, so the first stands in for those that this one lacks.
        for number in [worker, *(range(workers, _MOST_WORKERS) if worker == 0 else ())]:
            for at, word in enumerate(Loop(self._moves, epoch, finished), _LOOPS + 3 * number):
                self._words[at] = word

    def _is_parents(self) -> bool:
        """Processes that got a copy of one Loader must not follow each other's workers."""
        from multiprocessing import parent_process

        parent = parent_process()
        return parent is not None and parent.pid == self._owner

    def __reduce__(self) -> tuple[Any, ...]:
        context = sys.modules.get("multiprocessing.context")
        if not context or context.get_spawning_popen() is None:
            return WorkerBoard, ()
        from multiprocessing.reduction import DupFd

        if self._handle is None:
            handle = os.memfd_create("tokenmill-loader")
            os.write(handle, self._words)
            self._map(handle)
        assert self._handle is not None
        return WorkerBoard, (), (self._owner, self._moves, DupFd(self._handle))

    def __setstate__(self, saved: tuple[int, int, Any]) -> None:
        self._owner, self._moves, handle = saved
        self._map(handle.detach())
