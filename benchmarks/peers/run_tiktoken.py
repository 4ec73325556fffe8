"""tiktoken, built from tokenizer.json, by encode_to_numpy, which makes no Python ints."""

import functools
from pathlib import Path

import orjson
import tiktoken
from tiktoken_ext.openai_public import r50k_pat_str

from benchmarks.peers.job import joined, start
from benchmarks.peers.stream import run


def load(path: str) -> tiktoken.Encoding:
    config = orjson.loads(Path(path).read_bytes())
    # Byte-level vocabularies spell the bytes that don't print as U+0100 and up.
    unprintable = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    to_latin1 = {0x100 + n: byte for n, byte in enumerate(unprintable)}
    added = {token["content"]: token["id"] for token in config["added_tokens"]}
    ranks = {
        token.translate(to_latin1).encode("latin-1"): rank
        for token, rank in config["model"]["vocab"].items()
        if token not in added
    }
    steps = config["pre_tokenizer"].get("pretokenizers", [])
    patterns = (step["pattern"]["Regex"] for step in steps if step["type"] == "Split")
    pattern = next(patterns, r50k_pat_str)  # tiktoken's own, faster spelling of GPT-2's.
    # Given no special tokens, it would search for the empty pattern, which is much slower.
    return tiktoken.Encoding("peer", pat_str=pattern, mergeable_ranks=ranks, special_tokens=added)


job = start()
encode = functools.partial(load(job.tokenizer_json).encode_to_numpy, disallowed_special=())
run(job, lambda: lambda texts: joined(job, list(map(encode, texts))))
