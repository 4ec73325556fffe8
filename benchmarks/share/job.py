"""One timed process. It says when it is ready, starts on a line of input, and reports in JSON."""

import json
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

import tokenmill
from benchmarks.stream.job import BATCH_SIZE, SEQ_LEN


class Work(NamedTuple):
    inputs: list[str]  # Raw files, or one prepared folder.
    tokenizer: str  # Empty for a Loader.
    steps: int
    corrupts: bool = False
    share: bool = False

    @staticmethod
    def given() -> "Work":
        return Work(*json.loads(sys.argv[1]))

    def opener(self, **options: Any) -> Callable[[], Iterable[dict[str, Any]]]:
        """What it returns is the part to time."""
        options |= {"steps": self.steps, "share": self.share}
        if self.corrupts:
            options |= {"transform": corrupt_spans, "share_key": "benchmark"}
        if self.tokenizer:
            options["tokenizer"] = tokenmill.Tokenizer.load(self.tokenizer)
        kind: Any = tokenmill.stream if self.tokenizer else tokenmill.Loader
        return lambda: kind(self.inputs, SEQ_LEN, BATCH_SIZE, **options)


class Report(NamedTuple):
    cpu_seconds: float
    checksum: int


def corrupt_spans(sample: dict[str, Any], seed: int) -> dict[str, Any]:
    """Puts a sentinel in the place of short spans, in plain Python, as many collators do."""
    rng, ids, at = np.random.default_rng(seed), sample["input_ids"].tolist(), 0
    inputs, targets = [], []
    while at < len(ids):
        if rng.random() < 0.05:
            end = at + int(rng.geometric(1 / 3))
            inputs.append(0)
            targets += [0, *ids[at:end]]
            at = end
        else:
            inputs.append(ids[at])
            at += 1
    return {
        "input_ids": np.array((inputs + [0] * SEQ_LEN)[:SEQ_LEN]),
        "labels": np.array((targets + [-100] * SEQ_LEN)[:SEQ_LEN]),
    }


def checksum_of(batches: Iterable[Any]) -> int:
    """Of one id of each batch: reading them all is the training's work."""
    return hash(tuple(batch.item(-1, 9) for batch in batches))


def timed(run: Callable[[], int]) -> None:
    print("ready", flush=True)
    sys.stdin.readline()
    cpu = time.process_time()
    checksum = run()
    report = Report(time.process_time() - cpu, checksum)
    print(json.dumps(report), flush=True)


if __name__ == "__main__":
    open_batches = Work.given().opener()
    timed(lambda: checksum_of(batch["input_ids"] for batch in open_batches()))
