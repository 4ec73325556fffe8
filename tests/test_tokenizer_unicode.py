"""Every code point against `tokenizers`."""

import random
import unicodedata

import pytest
import tokenizers
from tokenizer_families import FAMILIES, assert_same_as, native, splits
from tokenizer_texts import EVERY_CHAR
from tokenizers import AddedToken, decoders, models, normalizers, pre_tokenizers

from tokenmill import _native

EACH_KERNEL = [{"kernels": name} for name in _native.available_kernels()]
PROPERTIES = (
    "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Co Cn "
    "Han Hangul Hiragana Katakana"
)


def bytes_tokenizer(split, merges=()):
    tokens = sorted(pre_tokenizers.ByteLevel.alphabet()) + ["".join(pair) for pair in merges]
    vocab = {token: number for number, token in enumerate(tokens)}
    tokenizer = tokenizers.Tokenizer(models.BPE(vocab, list(merges)))
    tokenizer.pre_tokenizer = split
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def around_every_char(context):
    for at in range(0, len(EVERY_CHAR), 500):
        yield "".join(context.replace("_", char) for char in EVERY_CHAR[at : at + 500])


@pytest.mark.parametrize(
    ("name", "context"),
    [("smollm2", "a_!_\n"), ("llama3", "1_'_a"), ("o200k", "a_A!!_\n"), ("deepseek", "a_!!_\n")],
)
def test_split_classes(name, context):
    # Each context character merges with any byte after it, and A with any before it, so the ids
    # show which of them share a piece with the character under test.
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    merges = [(left, right) for left in "a1!'" for right in alphabet if left + right != "!!"]
    merges += [(left, "A") for left in alphabet if left not in "a1!'"]
    oracle = bytes_tokenizer(FAMILIES[name]["split"], merges)
    assert_same_as(oracle, list(around_every_char(context)), EACH_KERNEL)


@pytest.mark.parametrize("name", PROPERTIES.split())
def test_property_in_unknown_pattern(name):
    pattern = rf"\p{{{name}}}+"
    text = "".join(EVERY_CHAR)
    only_matches = pre_tokenizers.Split(tokenizers.Regex(pattern), "removed", invert=True)
    expected = "".join(run for run, _ in only_matches.pre_tokenize_str(text))
    ours = native(bytes_tokenizer(splits(pattern, behavior="removed", invert=True)))
    assert ours.decode(ours.encode(text)) == expected


def test_single_word_and_strip():
    oracle = bytes_tokenizer(splits())
    oracle.add_tokens([AddedToken("<>", single_word=True, lstrip=True, normalized=False)])
    assert_same_as(oracle, list(around_every_char("_<>-")), [{}])


def assert_same_nfc(texts):
    oracle = bytes_tokenizer(splits())
    oracle.normalizer = normalizers.NFC()
    ours = native(oracle)
    for text in texts:
        assert ours.decode(ours.encode(text)) == oracle.normalizer.normalize_str(text)


def test_nfc_of_every_char():
    assert_same_nfc(around_every_char("_ a\u0301_\u0323 \u1100_ \uac00_ "))
    assert_same_nfc(unicodedata.normalize("NFD", text) for text in around_every_char("_"))


def test_nfc_of_random_sequences():
    rng = random.Random(8)
    composed = [char for char in EVERY_CHAR if unicodedata.normalize("NFD", char) != char]
    composed = [char for char in composed if not "\uac80" < char < "\ud7a4"]
    marks = [char for char in EVERY_CHAR if unicodedata.combining(char)]

    def sequence():
        chars = rng.sample(composed, 2)
        chars += unicodedata.normalize("NFD", "".join(chars))
        return "".join(rng.choices(chars + rng.sample(marks, 2), k=8))

    assert_same_nfc(sequence() for _ in range(30_000))
