"""Well-known tokenizers from the hub against `tokenizers`."""

import functools
from pathlib import Path

import pytest
import tokenizers
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tokenizer_families import assert_ids, expected_ids, native
from tokenizer_texts import EVERY_CHAR, aligned_cases, cases
from word_families import TINY, assert_same_offsets, assert_same_tokens, word_texts

WORD_MODELS = [
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "google-t5/t5-small",
    "google/flan-t5-small",
    "FacebookAI/xlm-roberta-base",
]


@pytest.fixture(scope="module", params=[*WORD_MODELS, "FacebookAI/roberta-base"])
def pair(request):
    """Ours as shipped, ours with tiny windows and caches, and the oracle."""
    file = request.param, "tokenizer.json"
    stored = Path(try_to_load_from_cache(*file) or hf_hub_download(*file)).read_text()
    return native(stored), native(stored, **TINY), tokenizers.Tokenizer.from_str(stored)


@functools.cache
def hard_texts():
    short = [text for text in aligned_cases() if len(text) < 300]
    return cases() + short + word_texts(seed=3, count=2000)


def assert_same(pair, texts, **options):
    *ours, oracle = pair
    expected = expected_ids(oracle, texts, **options)
    for tokenizer in ours:
        assert_ids(tokenizer, texts, expected, **options)


def test_hard_texts(pair):
    assert_same(pair, hard_texts())
    assert_same(pair, ["a [SEP]<s>b</s> <mask><unk>x [UNK]"], parse_special_tokens=False)


def test_real_texts(pair, real_texts):
    assert_same(pair, [text[:3000] for text in real_texts[::8]])


def test_every_char(pair):
    assert_same(pair, ["a".join(EVERY_CHAR[at : at + 20]) for at in range(0, len(EVERY_CHAR), 20)])


def test_tokens_and_decoding(pair):
    assert_same_tokens(pair[0], pair[2])


def test_offsets(pair):
    ours, _, oracle = pair
    assert_same_offsets(ours, oracle, word_texts(seed=4, count=1000))
