"""Our ids against those of `tokenizers`."""

import json
import random

import pytest
import tokenizers
from tokenizer_families import (
    FAMILIES,
    assert_ids,
    assert_same_as,
    build,
    byte_level,
    expected_ids,
    family,
    native,
    splits,
    tunings,
)
from tokenizer_texts import aligned_cases, cases, random_texts
from tokenizers import AddedToken

REAL = "gpt2 llama3_1 qwen3 gptoss mistral_nemo deepseek_v3 gemma3 sentencepiece_32k".split()


@pytest.mark.parametrize("name", FAMILIES)
def test_family(name):
    oracle = family(name)
    short_aligned = [text for text in aligned_cases() if len(text) < 1000]
    assert_same_as(oracle, cases() + short_aligned + random_texts(seed=1, count=6000))
    options = {"parse_special_tokens": False, "add_special_tokens": False}
    assert_same_as(oracle, random_texts(seed=2, count=1000), [{}], **options)


@pytest.mark.parametrize("name", REAL)
def test_real_tokenizer(name, real_tokenizer, real_texts):
    stored = (real_tokenizer(name) / "tokenizer.json").read_text()
    oracle = tokenizers.Tokenizer.from_str(stored)
    texts = aligned_cases() + random_texts(seed=3, count=4000) + real_texts
    expected = expected_ids(oracle, texts)
    for tuning in tunings():
        assert_ids(native(stored, **tuning), texts, expected)
    assert_same_as(oracle, cases(), [{}], parse_special_tokens=False)


@pytest.mark.parametrize("seed", range(40))
def test_added_tokens_with_random_flags(seed):
    rng = random.Random(seed)
    contents = rng.sample(["<a>", "<a>b", "a>", "b", "ab", "é", "漢", "<", "b a", "_", "a\n"], 4)
    flags = ["single_word", "lstrip", "rstrip", "normalized", "special"]
    added = [AddedToken(text, **{flag: rng.random() < 0.4 for flag in flags}) for text in contents]
    oracle = build(byte_level(add_prefix_space=seed % 3 == 0), nfc=seed % 2 == 0, added=added)
    atoms = [*contents, *"  \n\u3000ab<>1-\u0301", "e\u0301"]
    texts = ["".join(rng.choices(atoms, k=rng.randrange(12))) for _ in range(400)]
    for parse in (True, False):
        assert_same_as(oracle, texts, [{}], parse_special_tokens=parse)


def test_added_token_inside_white_space_that_another_took():
    added = [AddedToken("<a>", rstrip=True, normalized=False), AddedToken("  ", normalized=False)]
    assert_same_as(build(byte_level(), added=added), ["<a>     x", "<a>  ", "<a>   <a> x"])


def edited(change, name="gpt2"):
    stored = json.loads(family(name).to_str())
    change(stored)
    return json.dumps(stored)


def shuffle_ids(stored):
    vocab = stored["model"]["vocab"]
    ids = list(range(3, len(vocab)))
    random.Random(0).shuffle(ids)
    vocab.update(zip(list(vocab)[3:], ids, strict=True))


def spread_ids_past_16_bits(stored):
    vocab = stored["model"]["vocab"]
    vocab.update({token: 300 * number for token, number in vocab.items() if number > 2})


def shuffle_and_repeat_merges(stored):
    merges = stored["model"]["merges"]
    merges += merges[:300]
    random.Random(0).shuffle(merges)


def write_merges_as_strings(stored):
    stored["model"]["merges"] = [" ".join(pair) for pair in stored["model"]["merges"]]
    del stored["model"]["type"]


def remove_some_bytes(stored):
    model = stored["model"]
    model["vocab"] = {t: i for t, i in model["vocab"].items() if "a" not in t and "¼" not in t}
    model["merges"] = [pair for pair in model["merges"] if "".join(pair) in model["vocab"]]


def misnumber_added_token(stored):
    stored["added_tokens"].append(stored["added_tokens"][0] | {"content": "<think>", "id": 9999})


@pytest.mark.parametrize(
    "change",
    [
        shuffle_ids,
        spread_ids_past_16_bits,
        shuffle_and_repeat_merges,
        write_merges_as_strings,
        remove_some_bytes,
        misnumber_added_token,
    ],
)
def test_unusual_file(change):
    stored = edited(change)
    texts = random_texts(seed=4, count=2000)
    expected = expected_ids(tokenizers.Tokenizer.from_str(stored), texts)
    for tuning in tunings():
        assert_ids(native(stored, **tuning), texts, expected)


def test_stored_truncation_and_padding_are_ignored():
    oracle = family("gpt2")
    texts = ["a", "the mill turns twice a day"]
    expected = expected_ids(oracle, texts)
    oracle.enable_truncation(3)
    oracle.enable_padding(length=50)
    assert_ids(native(oracle), texts, expected)


@pytest.mark.parametrize("unit", ["a", " ", "漢", "\n ", "aA"])
def test_ten_megabyte_run(unit):
    """Quadratic merging would not finish."""
    oracle = build(splits())
    ours = native(oracle)
    assert_same_as(oracle, [unit * 20_001], [{}])
    text = unit * (10_000_000 // len(unit.encode()))
    assert ours.decode(ours.encode_batch([text])[0]) == text


@pytest.mark.parametrize("name", ["gpt2", "roberta", "deepseek", "llama2", "gemma"])
def test_decode(name):
    oracle = family(name)
    oracle.add_tokens(["ĠéĠ", "Ġq€"])
    ours = native(oracle)
    size = oracle.get_vocab_size()
    assert ours.vocab_size == size
    rng = random.Random(5)
    for _ in range(2000):
        ids = [
            rng.choice([rng.randrange(size), rng.randrange(-5, 260) % (size + 2)]) for _ in "abcd"
        ]
        for skip in (True, False):
            assert ours.decode(ids, skip_special_tokens=skip) == oracle.decode(ids, skip)
    for token, token_id in oracle.get_vocab().items():
        assert ours.token_to_id(token) == token_id
        assert ours.id_to_token(token_id) == oracle.id_to_token(token_id)
