"""Reads an epoch of a `datasets` stream that shuffles, tokenizes in batches and packs.

Its method is a tokenizer, "transformers" or "tokenizers", and a way to use several CPUs:
"threads" of the tokenizer, or "processes" that each read their own files as a DataLoader's workers
do. Those are spared sending their batches back.
"""

import multiprocessing
import os
from functools import cache
from itertools import chain
from typing import Any

os.environ["HF_HUB_OFFLINE"] = "1"

import datasets
import numpy as np
from transformers import PreTrainedTokenizerFast

from benchmarks.stream.job import BATCH_SIZE, SEQ_LEN, Job


@cache
def load_tokenizer() -> Any:
    return PreTrainedTokenizerFast.from_pretrained(job.tokenizer, split_special_tokens=True)


def encode(texts: list[str]) -> Any:
    tokenizer = load_tokenizer()
    if library == "transformers":
        return tokenizer(texts, return_attention_mask=False, verbose=False)["input_ids"]
    return [encoding.ids for encoding in tokenizer.backend_tokenizer.encode_batch_fast(texts)]


def read(files: list[str]) -> tuple[int, int]:
    tokenized = 0
    rest = np.empty(0, np.int64)

    def pack(texts: list[str]) -> dict[str, Any]:
        nonlocal tokenized, rest
        documents = chain.from_iterable((ids, (job.eos,)) for ids in encode(texts))
        ids = np.fromiter(chain.from_iterable(documents), np.int64)
        tokenized += len(ids)
        ids = np.concatenate([rest, ids])
        rows, rest = np.split(ids, [len(ids) - len(ids) % SEQ_LEN])
        return {"input_ids": [*rows.reshape(-1, SEQ_LEN)]}

    documents = datasets.IterableDataset.from_json(files).select_columns("text").shuffle(seed=0)
    rows = documents.map(pack, batched=True, input_columns="text", remove_columns="text")
    batches = (np.stack(batch["input_ids"]) for batch in rows.iter(BATCH_SIZE))
    return sum(batch.size for batch in batches), tokenized


def epoch() -> tuple[int, int]:
    load_tokenizer()  # Once, before any fork.
    if parallelism == "threads":
        return read(job.files)
    with multiprocessing.get_context("fork").Pool(job.workers) as pool:
        counts = pool.map(read, [job.files[i :: job.workers] for i in range(job.workers)])
    return sum(count[0] for count in counts), sum(count[1] for count in counts)


if __name__ == "__main__":
    job = Job.given()
    library, parallelism = job.method.split(", ")
    if parallelism == "processes":
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
    job.time(epoch)
