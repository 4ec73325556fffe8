"""Made-up text and a tokenizer for it, whose tokens compress no better than real ones.

Each word is one token, drawn alone by Zipf's law from a vocabulary of GPT-2's size. So tokens are
about as unevenly frequent as in English, and no phrase or document comes again but by chance.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers.pre_tokenizers import ByteLevel

WORDS = 50_000
MEAN_DOCUMENT_TOKENS = 1000
BATCH_DOCUMENTS = 100
SCHEMA = pa.schema({"text": pa.string()})


def _words() -> list[str]:
    return ["".join(word) for word in islice(product(ascii_lowercase, repeat=4), WORDS)]


def write_tokenizer(folder: Path) -> Path:
    """As in a trained vocabulary, the frequent words have the small ids."""
    tokens = [*sorted(ByteLevel.alphabet()), *(f"Ġ{word}" for word in _words())]
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    vocabulary = {token: number for number, token in enumerate(tokens)}
    tokenizer = {
        "added_tokens": [{"id": len(tokens), "content": "<|endoftext|>", "special": True} | flags],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "ignore_merges": True, "vocab": vocabulary, "merges": []},
    }
    folder.mkdir()
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


def documents(about_tokens: int) -> Any:
    """An Arrow reader of the same documents each time, whose lengths are spread like web pages'."""
    batches = about_tokens // (BATCH_DOCUMENTS * MEAN_DOCUMENT_TOKENS) + 1
    return pa.RecordBatchReader.from_batches(SCHEMA, islice(_batches(), batches))


def _batches() -> Iterator[Any]:
    rng = np.random.RandomState(0)  # Unlike a Generator's, its numbers are the same in any NumPy.
    words = pa.array([f" {word}" for word in _words()])
    shares = 1 / (np.arange(WORDS) + 2.7)
    shares /= shares.sum()
    while True:
        lengths = rng.lognormal(np.log(MEAN_DOCUMENT_TOKENS) - 0.5, 1, BATCH_DOCUMENTS)
        offsets = np.cumsum([0, *np.ceil(lengths)], dtype=np.int32)
        drawn = words.take(rng.choice(WORDS, offsets[-1], p=shares))
        texts = pc.binary_join(pa.ListArray.from_arrays(offsets, drawn), "")
        yield pa.record_batch([texts], schema=SCHEMA)
