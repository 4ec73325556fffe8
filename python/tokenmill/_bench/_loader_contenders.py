"""Runs one loader in a process of its own, and prints what it measured as JSON.

Usage: python -I THIS_FILE JOB. It imports only what the job needs, so the peers can be in an
environment that has no tokenmill.
"""

from __future__ import annotations

import importlib
import importlib.metadata
import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from itertools import islice, repeat
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Rows = Iterator[NDArray[Any]]
Batches = Iterator[dict[str, Any]]
EOS = 256  # Of the tokenizer `bytes`.


class Job(NamedTuple):
    action: str
    name: str
    data: str  # A prepared folder with one shard, or a folder of the folders to mix.
    work: str
    seq_len: int
    batch_size: int
    seconds: float
    fields: list[str]
    repeats: int = 1

    @property
    def shard(self) -> Path:
        return next(Path(self.data).glob("train/*.bin"))

    @property
    def copy(self) -> str:
        """Where a peer keeps the data in its own format."""
        return str(Path(self.work) / self.name)

    def tokens(self) -> NDArray[np.uint16]:
        return np.asarray(np.memmap(self.shard, np.uint16, "r"))  # A memmap is slower to slice.

    def blocks(self) -> NDArray[np.uint16]:
        tokens = self.tokens()
        return tokens[: len(tokens) // self.seq_len * self.seq_len].reshape(-1, self.seq_len)


def with_fields(rows: Rows, job: Job) -> Batches:
    """Gives a peer's rows tokenmill's fields, a batch at a time and with one pass for each."""
    counting = np.arange(job.seq_len)
    while True:
        stored = np.concatenate(list(islice(rows, job.batch_size)))
        batch = {"input_ids": stored.astype(np.int64, copy=False)}
        if len(job.fields) > 1:
            is_last = stored == EOS
            is_last[job.seq_len - 1 :: job.seq_len] = True
            ends = (is_last.nonzero()[0] + 1).tolist()
            starts = [0, *ends[:-1]]
            batch["labels"] = batch["input_ids"].copy()
            batch["labels"][starts] = -100
            batch["position_ids"] = np.concatenate(
                [counting[: end - start] for start, end in zip(starts, ends, strict=True)]
            )
        yield {name: values.reshape(-1, job.seq_len) for name, values in batch.items()}


def tokenmill_batches(job: Job) -> Batches:
    import tokenmill

    return iter(
        tokenmill.Loader(job.data, job.seq_len, job.batch_size, stop="repeat", fields=job.fields)
    )


def memmap_rows(job: Job) -> Rows:
    """As nanoGPT does, it draws with replacement. Unlike nanoGPT, it maps the file only once."""
    tokens, rng, length = job.tokens(), np.random.default_rng(0), job.seq_len
    while True:
        for at in rng.integers(len(tokens) - length, size=1024).tolist():
            yield tokens[at : at + length]


def megatron_rows(job: Job) -> Rows:
    """Its own masks and position ids are off: they cost more than `with_fields` does."""
    from megatron.core.datasets.gpt_dataset import GPTDataset, GPTDatasetConfig
    from megatron.core.datasets.utils import Split

    config = GPTDatasetConfig(
        random_seed=0,
        sequence_length=job.seq_len,
        blend=([str(job.shard.with_suffix(""))], None),
        split="1,0,0",
        path_to_cache=f"{job.copy}-{len(job.fields)}",
        tokenizer=SimpleNamespace(eod=EOS, vocab_size=EOS + 1, unique_identifiers={}),
        reset_position_ids=False,
        reset_attention_mask=False,
        eod_mask_loss=False,
        create_attention_mask=False,
    )
    indexed = GPTDataset.build_low_level_dataset(config.blend[0][0], config)
    documents = np.arange(len(indexed), dtype=np.int32)
    data = GPTDataset(indexed, config.blend[0][0], documents, None, Split.train, config)
    while True:
        for i in range(len(data)):
            yield data[i]["tokens"].numpy()


def litdata_write(job: Job) -> None:
    from litdata.streaming import Cache, TokensLoader

    cache = Cache(job.copy, chunk_bytes="64MB", item_loader=TokensLoader())
    for i, block in enumerate(job.blocks()):
        cache[i] = block
    cache.done()
    cache.merge()


def litdata_rows(job: Job) -> Rows:
    from litdata.streaming import StreamingDataset, TokensLoader

    data = StreamingDataset(job.copy, item_loader=TokensLoader(job.seq_len), shuffle=True)
    for epoch in repeat(data):
        yield from epoch


def mosaic_write(job: Job) -> None:
    from streaming import MDSWriter

    with MDSWriter(out=job.copy, columns={"tokens": "bytes"}) as writer:
        for block in job.blocks():
            writer.write({"tokens": block.tobytes()})


def mosaic_rows(job: Job) -> Rows:
    from streaming import StreamingDataset

    # With the default of eight batches, the reader mostly waits for the thread that runs ahead.
    data = StreamingDataset(
        local=job.copy, shuffle=True, batch_size=job.batch_size, predownload=8192
    )
    for epoch in repeat(data):
        for sample in epoch:
            yield np.frombuffer(sample["tokens"], np.uint16)


class Contender(NamedTuple):
    package: str
    module: str
    rows: Callable[[Job], Rows] | None = None
    write: Callable[[Job], None] | None = None


CONTENDERS = {
    "tokenmill": Contender("tokenmill", "tokenmill._loader"),
    "memmap": Contender("numpy", "numpy.random", memmap_rows),
    "megatron-core": Contender(
        "megatron-core", "megatron.core.datasets.gpt_dataset", megatron_rows
    ),
    "litdata": Contender("litdata", "litdata", litdata_rows, litdata_write),
    "mosaicml-streaming": Contender("mosaicml-streaming", "streaming", mosaic_rows, mosaic_write),
}


def memory(*kinds: str) -> int:
    status = Path("/proc/self/status").read_text()
    return sum(1024 * int(size) for size in re.findall(rf"(?:{'|'.join(kinds)}):\s*(\d+)", status))


def speed(batches: Batches, job: Job) -> float:
    """Tokens a CPU-second of the whole process."""
    count, cpu, start = 0, time.process_time(), time.perf_counter()
    while time.perf_counter() - start < job.seconds:
        count += sum(1 for _ in islice(batches, 16))
    return count * job.batch_size * job.seq_len / (time.process_time() - cpu)


def measure(job: Job) -> dict[str, list[float]]:
    """The repeats of each metric."""
    rows = CONTENDERS[job.name].rows
    # Mapped files are left out: those pages are the system's cache, which every loader uses.
    before, start = memory("RssAnon", "RssShmem"), time.perf_counter()
    batches = with_fields(rows(job), job) if rows else tokenmill_batches(job)
    first = next(batches)
    first_batch_seconds = time.perf_counter() - start
    shape = (job.batch_size, job.seq_len)
    found = {name: (values.shape, values.dtype.name) for name, values in first.items()}
    if found != dict.fromkeys(job.fields, (shape, "int64")):
        sys.exit(f"{job.name} gave {found}")
    # An epoch is timed apart, since it pays for reading or mapping the data.
    steps, cpu = len(job.blocks()) // job.batch_size, time.process_time()
    for _ in islice(batches, steps):
        pass
    first_epoch = steps * job.batch_size * job.seq_len / (time.process_time() - cpu)
    return {
        "speed": [speed(batches, job) for _ in range(job.repeats)],
        "first_epoch_speed": [first_epoch],
        "first_batch": [first_batch_seconds],
        "memory": [max(0, memory("RssAnon", "RssShmem") - before)],
    }


def measure_start(job: Job) -> dict[str, list[float]]:
    """The action "start" leaves a state from late in the run, which "resume" goes on from."""
    import tokenmill

    folders = sorted(Path(job.data).iterdir())
    weights = {folder: 1 + i % 7 for i, folder in enumerate(folders)}
    saved = Path(job.work) / "state.json"
    before, start = memory("VmRSS"), time.perf_counter()
    loader = tokenmill.Loader(weights, job.seq_len, job.batch_size, tokens=1e13)
    if job.action == "resume":
        loader.load_state_dict(json.loads(saved.read_text()))
    next(iter(loader))
    seconds, gained = time.perf_counter() - start, memory("VmHWM") - before
    if job.action == "start":
        loader.skip(len(loader) * 9 // 10)
        saved.write_text(json.dumps(loader.state_dict()))
    return {"first_batch": [seconds], "memory": [gained]}


def run(job: Job) -> dict[str, Any] | None:
    """None if the contender is not installed."""
    contender = CONTENDERS[job.name]
    try:
        version = importlib.metadata.version(contender.package)
    except importlib.metadata.PackageNotFoundError:
        return None
    if job.action == "set up" and not contender.write:
        return {"version": version}
    importlib.import_module(contender.module)
    if job.action == "set up" and contender.write:
        contender.write(job)
        return {"version": version}
    return measure(job) if job.action == "measure" else measure_start(job)


if __name__ == "__main__":
    print(f"\n{json.dumps(run(Job(**json.loads(sys.argv[1]))))}")
