"""Hugging Face `tokenizers` 0.23, by encode_batch_fast, which doesn't track offsets."""

import os
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from benchmarks.peers.job import Encoded, offsets_of, start
from benchmarks.peers.stream import run

job = start()
os.environ["TOKENIZERS_PARALLELISM"] = str(job.pool_size > 1).lower()
tokenizer = Tokenizer.from_file(job.tokenizer_json)
tokenizer.no_truncation()
tokenizer.no_padding()
tokenizer.encode_special_tokens = True


def encode(texts: list[str]) -> Encoded:
    ids = [each.ids for each in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
    offsets = offsets_of([len(document) for document in ids])
    return np.fromiter(chain.from_iterable(ids), job.dtype, offsets[-1]), offsets


run(job, lambda: encode)
