"""What the peers' scripts share: their arguments, reading JSONL, and writing ids."""

import json
import os
import sys
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

BATCH_BYTES = 8 << 20
DOCUMENTS_A_WRITE = 256  # Three buffers each; writev takes 1,024.


class Job(NamedTuple):
    inputs: list[str]
    out: str
    workers: int
    tokenizer_json: str
    dtype: str
    prefix: list[int]  # The ids that open and close every document.
    suffix: list[int]


def job_from_arguments() -> Job:
    return Job(**json.loads(sys.argv[1]))


def text_batches(job: Job) -> Iterator[list[str]]:
    import orjson  # Not every peer needs it.

    for path in job.inputs:
        with open(path, "rb", buffering=1 << 20) as file:
            while lines := file.readlines(BATCH_BYTES):
                yield [orjson.loads(line)["text"] for line in lines]


class Shard:
    """NUMBER.bin holds the ids, and NUMBER.lengths each document's count of them, as int64."""

    def __init__(self, job: Job, number: int = 0) -> None:
        self.dtype = np.dtype(job.dtype)
        self.prefix = np.array(job.prefix, self.dtype).tobytes()
        self.suffix = np.array(job.suffix, self.dtype).tobytes()
        self.added = len(job.prefix) + len(job.suffix)
        self.ids, self.lengths = (
            os.open(f"{job.out}/{number:03}.{kind}", os.O_WRONLY | os.O_CREAT, 0o644)
            for kind in ("bin", "lengths")
        )

    def write(self, ids: NDArray[Any], offsets: NDArray[np.int64]) -> None:
        """Document i is ids[offsets[i]:offsets[i + 1]]."""
        # Narrowing a block at a time stays in cache, and writev adds the EOS without a copy.
        for first in range(0, len(offsets) - 1, DOCUMENTS_A_WRITE):
            bounds = offsets[first : first + DOCUMENTS_A_WRITE + 1]
            block = ids[bounds[0] : bounds[-1]].astype(self.dtype, copy=False).data
            buffers: list[bytes | memoryview] = []
            for start, end in pairwise((bounds - bounds[0]).tolist()):
                buffers += (self.prefix, block[start:end], self.suffix)
            os.writev(self.ids, buffers)
        os.write(self.lengths, (np.diff(offsets) + self.added).data)


def offsets_of(lengths: list[int]) -> NDArray[np.int64]:
    return np.cumsum([0, *lengths], dtype=np.int64)


def finish() -> NoReturn:
    """Exits without freeing anything, so that no peer is charged for its tear-down."""
    os._exit(0)
