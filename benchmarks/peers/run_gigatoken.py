"""gigatoken, by encode_batch or, on one thread, by encode, which saves importing `awkward`."""

import gigatoken

from benchmarks.peers.job import Encoded, joined, start
from benchmarks.peers.stream import run

job = start()
tokenizer = gigatoken.Tokenizer(job.tokenizer_json)


def encode(texts: list[str]) -> Encoded:
    if job.pool_size == 1:
        return joined(job, list(map(tokenizer.encode, texts)))
    layout = tokenizer.encode_batch(texts, parallel=job.pool_size > 1).layout
    return layout.content.data, layout.offsets.data


run(job, lambda: encode)
