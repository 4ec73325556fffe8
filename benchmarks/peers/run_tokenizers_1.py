"""Hugging Face `tokenizers` 1.x, by encode_batch and DLPack, which makes no Python ints."""

import importlib

import numpy as np

from benchmarks.peers.job import Encoded, joined, start
from benchmarks.peers.stream import run

tokenizers = importlib.import_module("tokenizers")  # Or mypy would check the calls against 0.23.
job = start()
tokenizers.set_max_threads(job.workers)
tokenizer = tokenizers.Tokenizer.from_file(job.tokenizer_json).compile()
tokenizers.set_max_threads(job.pool_size)


def encode(texts: list[str]) -> Encoded:
    encodings = tokenizer.encode_batch(
        texts, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
    )
    return joined(job, [np.from_dlpack(encoding.ids_dlpack) for encoding in encodings])


run(job, lambda: encode)
