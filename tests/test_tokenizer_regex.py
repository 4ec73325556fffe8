"""Other split patterns: on PCRE2 they match as in `tokenizers`, or else are refused."""

import random

import pytest
from tokenizer_families import (
    DEEPSEEK,
    GPT2,
    LLAMA3,
    O200K,
    assert_same_as,
    build,
    byte_level,
    native,
    splits,
)
from tokenizer_texts import cases, random_texts
from tokenizers import pre_tokenizers

from tokenmill import _native

TEXTS = cases() + random_texts(seed=6, count=1500)


@pytest.mark.parametrize(
    "pattern",
    [
        f"(?:{GPT2})",
        LLAMA3 + "|x",
        O200K + "|x",
        DEEPSEEK[2],
        r"[\p{Han}]+|[\p{L}&&[^\p{Han}\p{Ll}]]+|\p{Hiragana}\P{Katakana}",
        r" ?[^(\s|[.,!?…。，、।۔،])]+",
        r"(?i:k|'[d-m])|\x41\x{301}|\u00e9|[\t-\r]+?|.\S$|(?>a+)a|e(?=s)|\D\d{2,}",
    ],
)
def test_pattern(pattern):
    assert_same_as(build(splits(pattern)), TEXTS, [{}])


@pytest.mark.parametrize("pattern", ["(?>a+?)s", "(?>.*|a)s+?s*"])
def test_atomic_group(pattern):
    assert_same_as(build(splits(pattern, behavior="removed")), ["aas"], [{}])


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize("behavior", ["isolated", "removed"])
def test_behavior(behavior, invert):
    assert_same_as(build(splits(r"\s|[.a]+", behavior=behavior, invert=invert)), TEXTS, [{}])
    literal = pre_tokenizers.Split(".", behavior, invert)
    assert_same_as(build(byte_level(literal)), TEXTS, [{}])


@pytest.mark.parametrize(
    "pattern",
    [r"\w+", r"\bx", r"^a", r"a*", r"(?<=a)b", r"\p{N}{1,3}+", r"(?i:ss)", r"[[:alpha:]]", r"\h"],
)
def test_doubtful_syntax_is_refused(pattern):
    with pytest.raises(_native.UnsupportedTokenizer, match="split pattern"):
        native(build(splits(pattern)))


def test_random_patterns():
    rng = random.Random(7)
    atoms = [
        *"ast '.$",
        r"\s",
        r"\S",
        r"\d",
        r"\p{L}",
        r"\P{Ll}",
        "[^a-s]",
        r"[\p{M}\n-]",
        "(?i:s)",
    ]
    atoms += [
        "(?!a)",
        r"(?=\s)",
        "(?:a|st)",
        "(t|)",
        "(?>a+?)",
        "(?>.*|a)",
        "(?>s|st)",
        "[a-t&&[^s]]",
    ]
    quantifiers = ["", "", "", "", "?", "*", "+", "+?", "++", "?+", "{2}", "{1,3}", "{2,}"]
    texts = TEXTS[-200:] + ["".join(rng.choices("aast S'.1\nſ", k=30)) for _ in range(100)]
    oracle = build(splits())
    compared = 0
    for _ in range(600):
        branches = [
            "".join(rng.choice(atoms) + rng.choice(quantifiers) for _ in range(rng.randint(1, 3)))
            for _ in range(rng.randint(1, 2))
        ]
        try:
            oracle.pre_tokenizer = splits("|".join(branches))
        except Exception:
            continue
        try:
            assert_same_as(oracle, texts, [{}])
        except _native.UnsupportedTokenizer:
            continue
        compared += 1
    assert compared > 200
