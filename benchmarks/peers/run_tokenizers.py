"""Hugging Face `tokenizers`, by encode_batch_fast, which doesn't track offsets."""

import gc
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from benchmarks.peers.job import Shard, finish, job_from_arguments, offsets_of, text_batches

gc.disable()
job = job_from_arguments()
tokenizer = Tokenizer.from_file(job.tokenizer_json)
tokenizer.no_truncation()
tokenizer.no_padding()
tokenizer.encode_special_tokens = True
shard = Shard(job)
for texts in text_batches(job):
    ids = [
        encoding.ids for encoding in tokenizer.encode_batch_fast(texts, add_special_tokens=False)
    ]
    offsets = offsets_of([len(document) for document in ids])
    shard.write(np.fromiter(chain.from_iterable(ids), job.dtype, offsets[-1]), offsets)
finish()
