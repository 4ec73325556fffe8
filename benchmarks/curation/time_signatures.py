"""Times one tool's signatures of the texts in a JSONL file, and writes the seconds as JSON.

Usage: time_signatures.py tokenmill|rensa INPUT RESULT PERMUTATIONS...

Each figure is the best of several calls, each for all texts. Making the shingles and hashes that a
call is given is not timed.
"""

import importlib
import json
import re
import sys
import timeit
from array import array
from collections.abc import Callable
from functools import partial
from hashlib import blake2b
from itertools import accumulate
from pathlib import Path

WORDS, ROWS = 5, 8
Calls = dict[str, list[Callable[[int], object]]]  # By what they start from; the fastest counts.


def shingles_of(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", text.lower())
    return [" ".join(words[at : at + WORDS]) for at in range(len(words) - WORDS + 1)]


def hashes_of(shingles: list[str]) -> bytes:
    return b"".join(blake2b(shingle.encode(), digest_size=8).digest() for shingle in shingles)


def tokenmill_calls(texts: list[str]) -> Calls:
    from tokenmill import _native

    hashes = [hashes_of(shingles_of(text)) for text in texts]
    return {
        "text": [lambda count: _native.band_keys_of_texts(texts, WORDS, count // ROWS, ROWS)],
        "hashes": [lambda count: _native.band_keys_of_hashes(hashes, count // ROWS, ROWS)],
    }


def rensa_calls(texts: list[str]) -> Calls:
    rensa = importlib.import_module("rensa").RMinHash
    shingles = [shingles_of(text) for text in texts]
    encoded = [[shingle.encode() for shingle in row] for row in shingles]
    hashes = array("Q", b"".join(map(hashes_of, shingles)))
    offsets = array("Q", accumulate(map(len, shingles), initial=0))
    return {
        "shingles": [
            partial(rensa.digest_matrix_from_token_sets, shingles, seed=1),
            partial(rensa.digest_matrix_from_token_byte_sets, encoded, seed=1),
        ],
        "hashes": [partial(rensa.digest_matrix_from_flat_token_hashes, hashes, offsets, seed=1)],
    }


def main() -> None:
    tool, source, result, *counts = sys.argv[1:]
    texts = [json.loads(line)["text"] for line in Path(source).read_bytes().splitlines()]
    calls = {"tokenmill": tokenmill_calls, "rensa": rensa_calls}[tool](texts)
    seconds = {
        start: {
            count: min(min(timeit.repeat(partial(way, int(count)), number=1)) for way in ways)
            for count in counts
        }
        for start, ways in calls.items()
    }
    Path(result).write_text(json.dumps(seconds))


if __name__ == "__main__":
    main()
