"""What the timed scripts are given, as JSON, and what they leave."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

SEQ_LEN = 2048
BATCH_SIZE = 8


class Job(NamedTuple):
    files: list[str]
    tokenizer: str  # A folder.
    eos: int
    workers: int
    method: str
    result: str

    @staticmethod
    def given() -> "Job":
        return Job(*json.loads(sys.argv[1]))

    def time(self, epoch: Callable[[], tuple[int, int]]) -> None:
        """`epoch` returns the tokens in its batches, and those of its documents."""
        start = time.perf_counter()
        counts = epoch()
        Path(self.result).write_text(json.dumps([*counts, time.perf_counter() - start]))
