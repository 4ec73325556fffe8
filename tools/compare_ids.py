#!/usr/bin/env python3
"""Compare tokenmill's ids with those of `tokenizers` on more text than the tests can afford.

Example: compare_ids.py --tokenizer gpt2 --tokenizer path/to/folder corpus/*.jsonl
"""

import argparse
import json
import math
import sys
from pathlib import Path

import tokenizers

import tokenmill

BATCH_DOCUMENTS = 64


def spread_sample(path: Path, megabytes: float) -> list[str]:
    """At least that much text if the file has it, taken evenly from all of the file."""
    texts = [json.loads(line)["text"] for line in path.read_bytes().splitlines()]
    sizes = [len(text.encode()) for text in texts]
    share = megabytes * 1e6 / max(1, sum(sizes))
    sample = []
    owed = 0.0
    for text, size in zip(texts, sizes, strict=True):
        owed += size * share
        if owed > 0:
            sample.append(text)
            owed -= size
    return sample


def count_differences(ours: tokenmill.Tokenizer, texts: list[str]) -> int:
    oracle = tokenizers.Tokenizer.from_buffer(ours._native.files.json)
    oracle.no_truncation()
    oracle.no_padding()
    found = ours.encode_batch(texts)
    differences = 0
    for batch in range(math.ceil(len(texts) / BATCH_DOCUMENTS)):
        part = slice(batch * BATCH_DOCUMENTS, (batch + 1) * BATCH_DOCUMENTS)
        for ids, expected in zip(found[part], oracle.encode_batch_fast(texts[part]), strict=True):
            differences += ids.tolist() != expected.ids
    return differences


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help='plain JSONL with a field "text"')
    parser.add_argument("--tokenizer", action="append", required=True)
    parser.add_argument("--megabytes", type=float, default=20, help="from each file")
    arguments = parser.parse_args()

    loaded = {name: tokenmill.Tokenizer.load(name) for name in arguments.tokenizer}
    failed = False
    for path in arguments.files:
        texts = spread_sample(path, arguments.megabytes)
        size = sum(len(text.encode()) for text in texts) / 1e6
        for name, ours in loaded.items():
            wrong = count_differences(ours, texts)
            print(f"{path.name}, {name}: {wrong} of {len(texts)} documents differ ({size:.1f} MB)")
            failed |= wrong > 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
