"""Feeds a peer its input a chunk at a time, in one of these ways of using several cores:

pool       One loop parses and writes, and the library spreads each chunk over its own threads.
threads    A Python thread a worker runs that loop, for libraries that release the GIL.
forks      So does a process a worker, forked once the tokenizer is loaded.
processes  The same, but each loads the tokenizer, for libraries that don't survive a fork.
"""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import NoReturn

import orjson

from benchmarks.peers.job import Encoded, Job, Shard, finish

CHUNK_BYTES = 1 << 20  # A thread. Larger chunks are slower, for the fresh memory that they touch.
CHUNKS_A_WORKER = 32

Encode = Callable[[list[str]], Encoded]


def _open(path: str) -> io.BufferedReader:
    if not path.endswith(".zst"):
        return open(path, "rb")
    import zstandard

    return io.BufferedReader(zstandard.open(path, "rb"))


def _unclaimed_chunks(job: Job, number: int) -> Iterator[tuple[Shard, bytes]]:
    """Of one input. A chunk goes to whichever worker makes its shard first."""
    # Small enough that no worker waits long for another's last chunk.
    share = sum(map(os.path.getsize, job.inputs)) // (CHUNKS_A_WORKER * job.workers)
    size = min(CHUNK_BYTES, share) if job.pool_size == 1 else CHUNK_BYTES * job.pool_size
    ended = Path(job.out, f"{number}.ended")
    with _open(job.inputs[number]) as file:
        for chunk in count():
            if ended.exists() or not file.peek(1):
                break
            try:
                shard = Shard(job, f"{number:03}-{chunk:06}")
            except FileExistsError:
                file.seek(size, os.SEEK_CUR) if file.seekable() else file.read(size)
                file.readline()
            else:
                yield shard, file.read(size) + file.readline()
    ended.touch()


def _work(job: Job, encode: Encode, worker: int) -> None:
    # From opposite ends, so that two workers share one file at most, and decompress it twice.
    for number in range(len(job.inputs))[:: -1 if worker % 2 else 1]:
        for shard, lines in _unclaimed_chunks(job, number):
            shard.write(*encode([orjson.loads(line)["text"] for line in io.BytesIO(lines)]))


def _child(job: Job, load: Callable[[], Encode], worker: int) -> NoReturn:
    encode = load()
    _work(job, encode, worker)
    # The memory that it adds to its parent's, which the peak of one process leaves out.
    rollup = Path("/proc/self/smaps_rollup").read_text()
    private = sum(int(kb) for kb in re.findall(r"Private_Dirty: +(\d+)", rollup))
    Path(job.out, f"{worker}.private").write_text(str(private * 1024))
    finish()


def run(job: Job, load: Callable[[], Encode]) -> NoReturn:
    load, others = cache(load), range(1, job.workers // job.pool_size)
    if job.method != "processes":
        load()
    if job.method == "threads":
        threads = ThreadPoolExecutor(job.workers).map(partial(_work, job, load()), others)
        _work(job, load(), 0)
        list(threads)
    else:
        children = [os.fork() or _child(job, load, worker) for worker in others]
        _work(job, load(), 0)
        if any(os.waitpid(child, 0)[1] for child in children):
            sys.exit("a worker failed")
    finish()
