"""What a peer's script is asked to do, and how it writes its ids."""

import gc
import json
import os
import sys
from itertools import pairwise
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

DOCUMENTS_A_WRITE = 256  # Three buffers each; writev takes 1,024.

# Document i is ids[offsets[i]:offsets[i + 1]].
Encoded = tuple[NDArray[Any], NDArray[np.int64]]


class Job(NamedTuple):
    inputs: list[str]
    out: str
    workers: int
    method: str
    tokenizer_json: str
    dtype: str
    prefix: list[int]  # The ids that open and close every document.
    suffix: list[int]

    @property
    def pool_size(self) -> int:
        """How many threads the library is to use in one call."""
        return self.workers if self.method == "pool" else 1


def start() -> Job:
    gc.disable()
    return Job(**json.loads(sys.argv[1]))


class Shard:
    """NAME.bin holds the ids, and NAME.lengths each document's count of them, as int64."""

    def __init__(self, job: Job, name: str) -> None:
        """Raises FileExistsError if another worker has the name."""
        self.job = job
        self.ids, self.lengths = (
            os.open(f"{job.out}/{name}.{kind}", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
            for kind in ("bin", "lengths")
        )

    def write(self, ids: NDArray[Any], offsets: NDArray[np.int64]) -> None:
        """All of the shard."""
        job, dtype = self.job, np.dtype(self.job.dtype)
        prefix, suffix = (np.array(added, dtype).tobytes() for added in (job.prefix, job.suffix))
        if ids.itemsize == dtype.itemsize:
            ids = ids.view(dtype)
        # Narrowing a block at a time stays in cache, and writev adds the EOS without a copy.
        for first in range(0, len(offsets) - 1, DOCUMENTS_A_WRITE):
            bounds = offsets[first : first + DOCUMENTS_A_WRITE + 1]
            block = ids[bounds[0] : bounds[-1]].astype(dtype, copy=False).data
            buffers: list[bytes | memoryview] = []
            for begin, end in pairwise((bounds - bounds[0]).tolist()):
                buffers += (prefix, block[begin:end], suffix)
            os.writev(self.ids, buffers)
        os.write(self.lengths, (np.diff(offsets) + len(job.prefix + job.suffix)).data)
        os.close(self.ids)
        os.close(self.lengths)


def offsets_of(lengths: list[int]) -> NDArray[np.int64]:
    return np.cumsum([0, *lengths], dtype=np.int64)


def joined(job: Job, documents: list[NDArray[Any]]) -> Encoded:
    ids = np.concatenate(documents, dtype=job.dtype, casting="unsafe")
    return ids, offsets_of([len(document) for document in documents])


def from_buffers(ids: bytes, offsets: bytes) -> Encoded:
    return np.frombuffer(ids, np.uint32), np.frombuffer(offsets, np.int64)


def finish() -> NoReturn:
    """Exits without freeing anything, so that no peer is charged for its tear-down."""
    os._exit(0)
