"""fastokens, by encode_batch_flat."""

import os

import fastokens

from benchmarks.peers.job import Encoded, from_buffers, start
from benchmarks.peers.stream import run

job = start()
os.environ["FASTOKENS_BPE_THREADS"] = str(job.pool_size)
tokenizer = fastokens.Tokenizer.from_file(job.tokenizer_json)


def encode(texts: list[str]) -> Encoded:
    return from_buffers(*tokenizer.encode_batch_flat(texts, split_special_tokens=True))


run(job, lambda: encode)
