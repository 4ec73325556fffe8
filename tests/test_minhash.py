"""MinHash finds what theory says it should."""

import math
import os
import random
import string
import subprocess
import sys

import numpy as np
import pytest
from plain_words import shingles_of, words_of
from prepared import jsonl, origins_in, prepare, write

from tokenmill import _native

SIMILARITIES = (0.3, 0.4, 0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
HAN = [chr(code) for code in range(0x4E00, 0x5E00)]


def keys_of(texts, words=5, bands=14, rows=8):
    keys = _native.band_keys_of_texts(texts, words, bands, rows)
    return np.frombuffer(keys, np.uint64).reshape(len(texts), bands)


def vocabulary(rng):
    return list({"".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(50_000)})


def planted_pair(rng, words, shared, own, size=5, space=" "):
    """Two texts with `shared` shingles in common, and `own` more each."""
    drawn = rng.sample(words, shared + size - 1 + 2 * own)
    return space.join(drawn[own:]), space.join(drawn[: len(drawn) - own])


def assert_binomial(found, trials, chance):
    """Within 4 standard deviations, and one more for where a bell curve is a poor fit."""
    assert abs(found - trials * chance) <= 4 * math.sqrt(trials * chance * (1 - chance)) + 1


@pytest.mark.parametrize(("size", "bands", "rows"), [(5, 14, 8), (3, 20, 5)])
def test_planted_pairs_follow_the_banding_curve(tmp_path, size, bands, rows):
    rng, pairs, union = random.Random(bands), 1000, 40
    words, texts = vocabulary(rng), []
    for similarity in SIMILARITIES:
        own = round(union * (1 - similarity) / 2)
        for _ in range(pairs):
            texts += planted_pair(rng, words, union - 2 * own, own, size)
        one, other = ({run for _, run in shingles_of(words_of(t), size)} for t in texts[-2:])
        assert len(one & other) / len(one | other) == similarity

    shape = {"minhash.words": size, "minhash.bands": bands, "minhash.rows": rows}
    path = write(tmp_path / "in.jsonl", jsonl(texts))
    prepare(path, tmp_path / "out", dedup="minhash", set=None if bands == 14 else shape)
    kept = np.zeros(len(texts), bool)
    kept[[origin.line - 1 for origin in origins_in(tmp_path / "out")]] = True
    assert kept[0::2].all()
    found = (~kept[1::2]).reshape(-1, pairs).sum(axis=1)
    for similarity, count in zip(SIMILARITIES, found, strict=True):
        assert_binomial(count, pairs, 1 - (1 - similarity**rows) ** bands)


def assert_independent(agree, similarity):
    """`agree` has a row for each pair of sets, and a column for each permutation."""
    pairs, permutations = agree.shape
    variance = similarity * (1 - similarity)
    assert_binomial(agree.sum(), agree.size, similarity)
    # If permutations went together, or apart, the count for a pair would spread more, or less.
    spread = ((agree.sum(axis=1) - permutations * similarity) ** 2).mean()
    assert abs(spread / (permutations * variance) - 1) < 4 * math.sqrt(2 / pairs)
    scores = (agree - similarity) / math.sqrt(variance)
    if pairs >= 1000:
        correlations = (scores.T @ scores / pairs)[np.triu_indices(permutations, 1)]
        assert abs(correlations).max() < 5.5 / math.sqrt(pairs)
    in_bands = agree.reshape(pairs, -1, 4).all(axis=2)
    assert_binomial(in_bands.sum(), in_bands.size, similarity**4)


@pytest.mark.parametrize(("shared", "own"), [(1, 1), (2, 1), (8, 1), (60, 20)])
def test_permutations_are_independent_for_short_texts(shared, own):
    rng = random.Random(shared)
    words = vocabulary(rng)
    texts = [text for _ in range(10_000) for text in planted_pair(rng, words, shared, own)]
    keys = keys_of(texts, bands=112, rows=1)
    assert_independent(keys[0::2] == keys[1::2], shared / (shared + 2 * own))


@pytest.mark.parametrize(("union", "pairs"), [(5000, 1000), (200_000, 100), (4_000_000, 4)])
def test_permutations_are_independent_for_long_texts(union, pairs):
    rng, agree = np.random.default_rng(union), []
    for _ in range(pairs):
        shingles, own = rng.bytes(8 * union), 8 * union // 5
        keys = _native.band_keys_of_hashes([shingles[own:], shingles[:-own]], 112, 1)
        agree.append(np.equal(*np.frombuffer(keys, np.uint64).reshape(2, -1)))
    assert_independent(np.array(agree), 0.6)


def test_permutations_are_independent_for_texts_of_two_words():
    """Shingles that differ only in the order of their words mustn't have related hashes."""
    rng, texts = random.Random(0), []
    words = vocabulary(rng)
    cycle = "000001000110010100111010110111110000"  # Each of the 32 shingles once.
    for _ in range(5000):
        two = rng.sample(words, 2)
        text = [two[int(digit)] for digit in cycle]
        texts += [" ".join(text[8:]), " ".join(text[:-8])]
    keys = keys_of(texts, bands=112, rows=1)
    assert_independent(keys[0::2] == keys[1::2], 0.5)


def test_chinese_has_shingles_of_eight_characters():
    rng = random.Random(0)
    texts = [text for _ in range(1000) for text in planted_pair(rng, HAN, 6, 2, size=8, space="")]
    keys = keys_of(texts, bands=112, rows=1)
    assert_independent(keys[0::2] == keys[1::2], 0.6)


def test_keys_depend_on_the_set_of_shingles_alone():
    """Wherever the text is cut for hashing, no shingle is lost or made up."""
    rng = random.Random(0)
    for units, space in (vocabulary(rng), " "), (HAN, ""), ("กขคงจฉชซญดตถทนบปผพมยรลวสห", ""):
        ring = rng.choices(units, k=1500)
        turns = [ring[at:] + ring + ring[:at] for at in range(0, 1500, 100)]
        once = [ring[at:] + ring[:at] + (ring + ring)[at : at + 14] for at in range(0, 1500, 100)]
        keys = keys_of([space.join(text) for text in turns + once], bands=512, rows=4)
        assert (keys == keys[0]).all()


def test_a_text_shorter_than_a_shingle_has_no_keys():
    keys = keys_of(["", "?!", "one two three four", "水车不停地转动", "one two three four five"])
    assert keys.any(axis=1).tolist() == [False, False, False, False, True]


@pytest.mark.parametrize("rows", [1, 3, 8])
def test_unrelated_texts_and_bands_share_no_key(rows):
    rng = random.Random(rows)
    words = vocabulary(rng)
    keys = keys_of([" ".join(rng.sample(words, 6)) for _ in range(2000)], rows=rows)
    assert len(np.unique(keys)) == keys.size


def test_keys_are_the_same_on_every_instruction_set(real_texts):
    texts = [text.replace("\0", " ") for text in real_texts[:200]]
    script = (
        "import sys; from tokenmill import _native; "
        "texts = sys.stdin.buffer.read().decode().split('\\0'); "
        "sys.stdout.buffer.write(_native.band_keys_of_texts(texts, 5, 9, 13))"
    )
    scalar = subprocess.check_output(
        [sys.executable, "-c", script],
        input="\0".join(texts).encode(),
        env=os.environ | {"TOKENMILL_SIMD": "scalar"},
    )
    assert scalar == keys_of(texts, bands=9, rows=13).tobytes()
