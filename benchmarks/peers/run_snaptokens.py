"""snaptokens, by encode_batch_flat. It loads from the .tkz file that its first run leaves."""

import os
from pathlib import Path

import snaptokens

from benchmarks.peers.job import from_buffers, start
from benchmarks.peers.stream import Encode, run

job = start()
os.environ["RAYON_NUM_THREADS"] = str(job.pool_size)


def load() -> Encode:
    compiled = Path(job.tokenizer_json).with_suffix(".tkz")
    path = str(compiled) if compiled.exists() else job.tokenizer_json
    tokenizer = snaptokens.Tokenizer.from_file(path, tkz_cache=True)
    return lambda texts: from_buffers(*tokenizer.encode_batch_flat(texts))


run(job, load)
