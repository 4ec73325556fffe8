"""Shuffled, mixed and packed training batches. docs/loader.md is the manual."""

from __future__ import annotations

import operator
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, SupportsIndex

from tokenmill import Error, UsageError, _native
from tokenmill._keywords import explained
from tokenmill._loader import _gpu, _torch
from tokenmill._loader._arguments import (
    FIELDS,
    PerSource,
    SourceList,
    Sources,
    native_options,
    parsed,
    place,
    transform_of,
    whole,
)
from tokenmill._loader._batches import Batches
from tokenmill._loader._reports import Plan, PlannedSource, Span, too_long_warning
from tokenmill._loader._torch import Batch
from tokenmill._loader._workers import WorkerBoard
from tokenmill._paths import as_path
from tokenmill._text import printable, warn_caller

_FETCH_MAIN = "import sys; sys.path[:] = sys.argv[1:]; import tokenmill._s3_fetch as f; f.serve()"
_NOT_OURS = {
    "split": 'pass tokenmill.Dataset(folder, split="val") as the source',
    "domain": "pass tokenmill.Dataset(folder, domain=...) as the source",
    "weights": 'pass the sources as a dict, such as {"web": 0.7, "code": 0.3}',
    "tokenizer": "a Loader reads prepared folders; for raw files, call tokenmill.stream",
    **dict.fromkeys(("workers", "num_workers"), "pass threads"),
    **dict.fromkeys(("seq_length", "block_size", "max_length"), "pass seq_len"),
}


class Loader(Batches):
    """Batches in which sample n depends only on the data, the settings and n.

    `sources` is a prepared folder (local or on s3://), a `Dataset` or other tools' Megatron or
    llm.c files; a list of those, mixed by size; or a dict of them with their weights. `batch_size`
    is one rank's. With no `epochs`, `steps`, `tokens` or `stop`, the run is one epoch.

    On fine-tuning folders, `labels` follow the masks, and conversations stay whole unless `packing`
    is "concat". A batch of preference pairs has `batch_size` chosen rows, then the rejected ones.

    Iterating goes on from the current step. Once a loop has reached the end, the next one is the
    whole run again, shuffled anew.

    `transform` is a function from a sample to a dict of arrays. With `share`, this machine's jobs
    on the same data do the work once, also the transform's if `share_key` names it.

    With `device="cuda"`, batches are torch tensors, and are made on that GPU. `io="resident"` keeps
    the data there.
    """

    _NAME = "Loader"
    _NO_LEN = "the run has no end, and so no len(); give it epochs, steps or tokens"
    _native: _native.Loader

    @explained(_NOT_OURS)
    def __init__(
        self,
        sources: Sources,
        seq_len: int,
        batch_size: int,
        *,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        process_group: Any = None,
        shuffle: Literal["global", "block", "none"] = "global",
        window: int = 8,
        packing: Literal["concat", "best_fit", "pad"] | None = None,
        shift_labels: bool = False,
        fields: Iterable[str] = FIELDS[:3],
        mix: Literal["weights", "interleave", "concat"] = "weights",
        temperature: float = 1.0,
        schedule: Mapping[int, PerSource] | None = None,
        resample: int | PerSource | None = None,
        epochs: int | None = None,
        steps: int | str | None = None,
        tokens: float | str | None = None,
        stop: Literal["first", "last", "repeat"] | None = None,
        drop_last: bool = True,
        return_tensors: Literal["np", "pt"] | None = None,
        device: Any = None,
        prefetch: int = 4,
        threads: int = 1,
        bos_id: int | None = None,
        io: Literal[
            "auto", "mmap", "pread", "io_uring", "resident", "cufile", "gpu_queue"
        ] = "auto",
        cache_dir: str | os.PathLike[str] | None = None,
        cache_size: int | str = "64G",
        transform: Callable[..., Mapping[str, Any]] | None = None,
        share: bool = False,
        share_key: str | None = None,
    ) -> None:
        has_default_place = rank is None and process_group is None
        rank, world_size = place(rank, world_size, process_group)
        listed = SourceList(sources)
        gpu_io = io if io in _gpu.GPU_IO else None
        if gpu_io and (transform is not None or share):
            raise UsageError(
                f'with io="{io}" no batch passes through the CPU, so there is none to transform or '
                "share; leave io out"
            )
        options = parsed(seq_len=seq_len, batch_size=batch_size, rank=rank, world_size=world_size)
        options |= parsed(seed=seed, shuffle=shuffle, window=window, packing=packing, mix=mix)
        options |= parsed(shift_labels=shift_labels, fields=fields, temperature=temperature)
        options |= parsed(epochs=epochs, steps=steps, tokens=tokens, stop=stop, drop_last=drop_last)
        options |= parsed(prefetch=prefetch, threads=threads, bos_id=bos_id, share=share)
        options |= parsed(io="auto" if gpu_io else io)
        self._options: dict[str, Any] = options | {
            **parsed(cache_size=cache_size),
            "weights": listed.weights,
            "schedule": listed.schedule(schedule),
            "cache_dir": ""
            if cache_dir is None
            else os.path.abspath(as_path("cache_dir", cache_dir)),
        }
        super().__init__(
            transform_of(transform, options, share_key), has_default_place and world_size == 1
        )
        self._sources = listed.resampled(resample)
        self._names = listed.names
        self._tensors = (return_tensors, device, gpu_io)
        self._worker: tuple[int, int] | None = None  # Whose turns the native loader is set to take.
        self._has_iterated_in_worker = False
        self._placed_in_worker = False  # By a call there, which outranks what the board says.
        self._board = WorkerBoard()
        self._open()
        if self._gpu and gpu_io:  # Now, so that what doesn't fit fails before a model is made.
            self._gpu.attach(self._native)
        for message in self._native.take_warnings():
            warn_caller(message)
        for source in self.plan().sources:
            if source.too_long:
                warn_caller(printable(too_long_warning(source)))

    def _open(self) -> None:
        self._to_tensors, self._gpu = _gpu.delivery(*self._tensors)
        options = native_options(self._options)
        options.fetch_command = [sys.executable, "-c", _FETCH_MAIN, *map(str, sys.path)]
        self._native = _native.Loader(self._sources, options)

    def __iter__(self) -> Iterator[Batch]:
        if self._native.steps() == 0:
            warnings.warn(
                f"this run has no step: its {self._native.samples()} samples don't fill one of "
                f"{self._step_width()}; lower batch_size, or pass drop_last=False",
                stacklevel=2,
            )
        if worker := _torch.worker_place():
            try:
                if self._gpu:
                    self._gpu.check_worker()
                self._take_turns(worker)
            except Error as error:
                return _failing(error)
        else:
            self._begin_loop()
        self._just_resumed = False
        return self._batches()

    def _batches(self) -> Iterator[Batch]:
        yield from super()._batches()
        if self._worker:
            self._board.post_loop(*self._worker, self.epoch, finished=True)

    def _take_turns(self, worker: tuple[int, int]) -> None:
        """A DataLoader asks its workers in turn, so their steps come out in order."""
        self._board.was_read = True
        if (epoch := self._next_epoch_in_worker(worker[0])) is not None:
            self._start_lap(epoch)
        self._board.post_loop(*worker, self.epoch, finished=False)
        self._has_iterated_in_worker, self._placed_in_worker = True, False
        if self._worker is None:
            self._native.skip(worker[0])
            self._worker = worker
        self._native.set_stride(worker[1])

    def _next_epoch_in_worker(self, number: int) -> int | None:
        """None to go on from where this copy is."""
        moved_to = self._board.take_move() if self._has_iterated_in_worker else None
        if self._placed_in_worker:
            return None
        if moved_to is not None:
            return moved_to
        # A worker can't know which of the batches that it sent were used, so no loop is continued.
        if last := self._board.last_loop(number):
            if number == 0 and not last.finished:
                warnings.warn(
                    f"the DataLoader's last loop was left early, so this one starts epoch "
                    f"{last.epoch + 1}; call the Loader's set_epoch() before each loop to choose",
                    stacklevel=1,
                )
            return last.epoch + 1
        return self.epoch + 1 if self._finished or self._has_iterated_in_worker else None

    def _tell_workers(self) -> None:
        if _torch.worker_place():
            self._placed_in_worker = True
        else:
            self._board.post_move(self.epoch, self.step)

    def _is_spent(self) -> bool:
        return self._finished or self._has_iterated_in_worker

    def _start_lap(self, lap: int) -> None:
        super()._start_lap(lap)
        self._worker = None

    def skip(self, steps: int) -> None:
        """Passes over so many steps without reading them. Call it on every rank."""
        self._native.skip(whole("steps", steps))
        if not _torch.worker_place():
            self._tell_workers()

    def set_epoch(self, epoch: int) -> None:
        super().set_epoch(epoch)
        self._tell_workers()

    def state_dict(self) -> dict[str, Any]:
        """Where the run is, after the batches that it has handed out. The same on every rank."""
        if self._board.was_read and not _torch.worker_place():
            raise Error(
                "DataLoader workers read this Loader, so it doesn't know where they are; use "
                "torchdata's StatefulDataLoader and its state_dict(), or no workers"
            )
        state = self._state()
        if self._worker:
            state["worker"] = [*self._worker, self._step_width()]
        return state

    def load_state_dict(self, state: Mapping[str, Any], *, new_weights: bool = False) -> None:
        """Goes on from a `state_dict()`, with any world size and batch size.

        Other data or settings raise `tokenmill.Error`. With `new_weights`, this loader's weights,
        schedule and temperature may differ, and hold from here on.
        """
        text = self._as_json(state)
        worker = _torch.worker_place() if "worker" in state else None
        if "worker" in state and not (worker and state["worker"] == [*worker, self._step_width()]):
            raise Error(
                "this is the state of one DataLoader worker; load it through a StatefulDataLoader "
                "with the same num_workers and the same batch_size * world_size"
            )
        self._native.load_state(text, bool(new_weights))
        self._finished = self._has_iterated_in_worker = False
        self._worker = worker
        self._just_resumed = True
        self._tell_workers()
        if not _torch.worker_place():
            self._board.was_read = False

    def _step_width(self) -> int:
        return int(self._options["batch_size"] * self._options["world_size"])

    def samples(self) -> Samples:
        """All ranks' samples as a map-style dataset, for trainers that shard it themselves."""
        return Samples(self)

    def plan(self) -> Plan:
        """What the run takes from each source."""
        sources = []
        sample_tokens = self._native.rows_a_sample() * self._options["seq_len"]
        for name, planned in zip(self._names, self._native.plan(), strict=True):
            stored, share, samples, too_long, longest = planned
            tokens = None if samples is None else samples * sample_tokens
            epochs = None if samples is None else samples / max(stored, 1)
            needed = longest - self._options["shift_labels"] if too_long else None
            sources.append(
                PlannedSource(name, share, stored, samples, tokens, epochs, too_long, needed)
            )
        return Plan(self._native.steps(), sources)

    def trace(self, step: int) -> list[Span]:
        """The documents of any step, past or to come, on all ranks."""
        spans = []
        for found in self._native.trace(whole("step", step)):
            row, start, length, source, shard, token, document, origin = found
            file, line, given_id = origin or (None, None, None)
            where = (self._names[source], shard, token, document)
            spans.append(Span(row, start, length, *where, file, line, given_id or None))
        return spans

    def stats(self) -> dict[str, Any]:
        """How long this process has waited for batches, since it asked for the first."""
        names = ("batches", "wait_seconds", "elapsed_seconds", "pieces_made", "pieces_taken")
        stats = self._completed(dict(zip(names, self._native.stats(), strict=True)))
        return stats | _gpu.read_stats(self._native)

    def __getstate__(self) -> dict[str, Any]:
        state = self._before.state if self._before else self._native.state()
        return {**vars(self), "_native": state, "_to_tensors": None, "_gpu": None, "_before": None}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        self._open()
        self._native.load_state(saved["_native"], False)

    def __repr__(self) -> str:
        steps = self._native.steps()
        return f"<Loader at step {self.step} of {'no end' if steps is None else steps}>"


class Samples:
    """`samples[n]` is sample n of a run: a row of each field, or two for pairs. It pickles."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def __len__(self) -> int:
        return self._loader._finite(self._loader._native.samples())

    def __getitem__(self, index: SupportsIndex) -> Batch:
        n = operator.index(index)
        if n < 0:
            n += len(self)
        if not 0 <= n < 2**64:
            raise IndexError(f"no sample {index}")
        loader = self._loader
        row = loader._native.sample(n)
        if loader._transform:
            sides = loader._native.rows_a_sample()
            row = loader._transform.of_sample(row, sides, (loader.epoch, n, 0))
        return loader._to_tensors(row) if loader._to_tensors else row


def _failing(error: Error) -> Iterator[Batch]:
    """A persistent worker passes on an error from next(), but dies of one from iter()."""
    yield from ()
    raise error
