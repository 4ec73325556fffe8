"""TensorSocket's producer, wrapped around tokenmill's batches, or one of its consumers.

Usage: tensorsocket_job.py WORK [CONSUMERS BATCHES_A_MESSAGE]. Its producer listens on every
address, so run it under tools/offline.
"""

import logging
import sys
import time
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

import tensorsocket
import torch

from benchmarks.share.job import Work, checksum_of, timed
from benchmarks.stream.job import BATCH_SIZE


class Tuples:
    """It takes a loader of tuples, with a length."""

    def __init__(self, batches: Any) -> None:
        self._batches = batches

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return (tuple(batch.values()) for batch in self._batches)


def produce() -> int:
    producer = tensorsocket.TensorProducer(Tuples(open_batches()), producer_batch_size=a_message)
    while len(producer.hb.consumers) < consumers:  # A late one would miss batches.
        time.sleep(0.05)
    for _ in producer:
        pass
    return 0


def consume() -> int:
    consumer = tensorsocket.TensorConsumer(batch_size=BATCH_SIZE)
    return checksum_of(batch[0].numpy() for batch in islice(consumer, work.steps))


if __name__ == "__main__":
    logging.disable(logging.INFO)  # It logs to standard output.
    warnings.filterwarnings("ignore", "TypedStorage is deprecated")
    torch.set_num_threads(1)  # Idle ones would spin, and count against it.
    work = Work.given()
    if sys.argv[2:]:
        consumers, a_message = map(int, sys.argv[2:])
        # It never sends an epoch's last message.
        open_batches = work._replace(steps=work.steps + a_message).opener(return_tensors="pt")
    timed(produce if sys.argv[2:] else consume)
    sys.stdin.read()  # The others may still be talking to it.
