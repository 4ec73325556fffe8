"""What is peculiar to SentencePiece-style BPE. test_tokenizer_ids.py has the common tests."""

import json
import random

import pytest
import tokenizers
from tokenizer_families import (
    SENTENCEPIECE_FAMILIES,
    assert_same_as,
    build_sentencepiece,
    family,
    native,
)
from tokenizer_texts import EVERY_CHAR, random_texts
from tokenizers import AddedToken, decoders

from tokenmill import _native


@pytest.mark.parametrize("seed", range(24))
def test_marks_and_added_tokens_with_random_flags(seed):
    rng = random.Random(seed)
    contents = rng.sample(["<a>", "<a>b", "b", "é", "漢", "b a", "a▁", "a\n"], 3)
    flags = ["single_word", "lstrip", "rstrip", "special"] + ["normalized"] * (seed % 3 != 0)
    added = [
        AddedToken(text, **{"normalized": False} | {flag: rng.random() < 0.4 for flag in flags})
        for text in contents
    ]
    settings = list(SENTENCEPIECE_FAMILIES.values())[seed % 4]
    oracle = build_sentencepiece(**settings | {"added": added})
    atoms = [*contents, *"  ▁\n\u3000ab<>1🌾", "<0x0A>"]
    texts = ["".join(rng.choices(atoms, k=rng.randrange(12))) for _ in range(300)]
    ours = native(oracle)
    for parse in (True, False):
        assert_same_as(oracle, texts, [{}, {"window_bytes": 3}], parse_special_tokens=parse)
        for text, wanted in zip(texts, oracle.encode_batch(texts), strict=True):
            found = ours.encode_with_offsets(text, parse_special_tokens=parse)
            assert found == (wanted.ids, wanted.offsets), ascii(text)
            assert ours.decode(wanted.ids) == oracle.decode(wanted.ids)


def test_every_char(real_tokenizer):
    oracle = tokenizers.Tokenizer.from_file(str(real_tokenizer("gemma3") / "tokenizer.json"))
    texts = ["".join(EVERY_CHAR[at : at + 500]) for at in range(0, len(EVERY_CHAR), 500)]
    assert_same_as(oracle, texts, [{}])


@pytest.mark.parametrize("unit", ["a", " ", "▁漢"])
def test_ten_megabyte_run(unit):
    """Neither merging nor the search for a cut may be quadratic."""
    oracle = family("mistral")
    ours = native(oracle)
    assert_same_as(oracle, [unit * 20_001], [{}])
    text = "x" + unit * (10_000_000 // len(unit.encode()))
    assert ours.decode(ours.encode_batch([text])[0]) == text.replace("▁", " ")


@pytest.mark.parametrize("decoder", [None, decoders.Metaspace(), decoders.ByteFallback()])
def test_other_decoders(decoder):
    oracle = family("llama2")
    oracle.decoder = decoder
    ours = native(oracle)
    for encoding in oracle.encode_batch(random_texts(seed=6, count=300)):
        assert ours.decode(encoding.ids[:-1]) == oracle.decode(encoding.ids[:-1])


def merge_fallback_bytes(model):
    model["vocab"]["<0xE2><0x82>"] = len(model["vocab"])
    model["merges"].append(["<0xE2>", "<0x82>"])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda model: model.update(byte_fallback=False), "without byte_fallback"),
        (lambda model: model.update(ignore_merges=True), "with ignore_merges"),
        (lambda model: model["vocab"].pop("<0xE2>"), "stand-in"),
        (merge_fallback_bytes, "fallback bytes"),
    ],
)
def test_what_would_give_other_ids_is_not_native(change, reason):
    stored = json.loads(family("llama2").to_str())
    change(stored["model"])
    with pytest.raises(_native.UnsupportedTokenizer, match=reason):
        native(json.dumps(stored))
