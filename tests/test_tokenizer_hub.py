"""Well-known tokenizers from the hub against `tokenizers`."""

import functools
from pathlib import Path

import pytest
import tokenizers
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tokenizer_families import assert_ids, expected_ids, native
from tokenizer_texts import EVERY_CHAR, aligned_cases, cases
from word_families import TINY, USED_PLANES, assert_same_offsets, assert_same_tokens, word_texts

MODELS = [
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "google-t5/t5-small",
    "google/flan-t5-small",
    "FacebookAI/xlm-roberta-base",
    "FacebookAI/roberta-base",
]
# The others split and normalize the unused planes as one of these does, or as GPT-2 does.
TRIED_ON_ALL_PLANES = ["google-bert/bert-base-uncased", "google-t5/t5-small"]


@pytest.fixture(scope="module", params=MODELS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def loaded(name):
    """Ours as shipped, ours with tiny windows and caches, and the oracle."""
    file = name, "tokenizer.json"
    stored = Path(try_to_load_from_cache(*file) or hf_hub_download(*file)).read_text()
    return native(stored), native(stored, **TINY), tokenizers.Tokenizer.from_str(stored)


@functools.cache
def hard_texts():
    short = [text for text in aligned_cases() if len(text) < 300]
    return cases() + short + word_texts(seed=3, count=2000)


def assert_same(loaded, texts, **options):
    *ours, oracle = loaded
    expected = expected_ids(oracle, texts, **options)
    for tokenizer in ours:
        assert_ids(tokenizer, texts, expected, **options)


def test_hard_texts(loaded):
    assert_same(loaded, hard_texts())
    assert_same(loaded, ["a [SEP]<s>b</s> <mask><unk>x [UNK]"], parse_special_tokens=False)


def test_real_texts(loaded, real_texts):
    assert_same(loaded, [text[:3000] for text in real_texts[::16]])


def test_every_char(name, loaded):
    chars = EVERY_CHAR if name in TRIED_ON_ALL_PLANES else USED_PLANES + EVERY_CHAR[::97]
    assert_same(loaded, ["a".join(chars[at : at + 20]) for at in range(0, len(chars), 20)])


def test_tokens_and_decoding(loaded):
    assert_same_tokens(loaded[0], loaded[2])


def test_offsets(loaded):
    ours, _, oracle = loaded
    assert_same_offsets(ours, oracle, word_texts(seed=4, count=1000))
