"""Small WordPiece and Unigram tokenizers against `tokenizers`."""

import contextlib
import json
import random

import pytest
import tokenizers
from tokenizer_families import native
from tokenizer_texts import cases
from word_families import (
    BERT_SPLIT,
    SMALL_CHARSMAP,
    SPACE_SPLIT,
    SPM,
    TINY,
    USED_PLANES,
    WORD_FAMILIES,
    added,
    assert_same_ids,
    assert_same_offsets,
    assert_same_tokens,
    charsmap,
    metaspace,
    precompiled,
    replace,
    steps,
    stored_form,
    unigram,
    word_family,
    word_piece,
    word_texts,
)

from tokenmill import _native

TEXTS = word_texts(seed=1, count=600) + [text for text in cases() if len(text) < 1000]


def assert_same_ids_and_offsets(stored, texts):
    assert_same_ids(stored, texts)
    assert_same_offsets(native(stored, **TINY), tokenizers.Tokenizer.from_str(stored), texts)


@pytest.mark.parametrize("name", WORD_FAMILIES)
def test_family(name):
    assert_same_ids_and_offsets(word_family(name), TEXTS)


@pytest.mark.parametrize("name", ["bert", "t5", "byte_fallback"])
def test_special_tokens_as_text(name):
    options = {"parse_special_tokens": False, "add_special_tokens": False}
    assert_same_ids(word_family(name), TEXTS, **options)


@pytest.mark.parametrize("seed", range(24))
def test_added_tokens_with_random_flags(seed):
    rng = random.Random(seed)
    name = ["bert", "t5", "albert", "unnormalized", "first_split", "never_whole"][seed % 6]
    contents = rng.sample(["<a>", "<A>b", "a>", "b", "ab", "É", "漢", "<", "b a", "ﬁ", "a\n"], 4)
    flags = ["single_word", "lstrip", "rstrip", "special"] + ["normalized"] * (
        name != "first_split"
    )
    tokens = [added(text, **{flag: rng.random() < 0.4 for flag in flags}) for text in contents]
    atoms = [*contents, *"  \n\u3000\x01abB<>1-\u0301", "e\u0301"]
    texts = ["".join(rng.choices(atoms, k=rng.randrange(12))) for _ in range(300)]
    stored = word_family(name, added_tokens=tokens)
    assert_same_ids_and_offsets(stored, texts)
    assert_same_ids(stored, texts, [{}], parse_special_tokens=False)


@pytest.mark.parametrize("name", ["bert", "no_prefix", "t5", "never_split", "unsplit"])
def test_decode(name):
    stored = word_family(name, added_tokens=[added("Mill", normalized=True), added("##do not")])
    assert_same_tokens(native(stored), tokenizers.Tokenizer.from_str(stored))


@pytest.mark.parametrize("cleanup", [True, False])
def test_word_piece_cleanup(cleanup):
    tokens = [*".?!,'", "' ", "n't", "'m", "do not", "'s", "'ve", "'re", "a ' s .", "## ,", "##"]
    model = word_piece() | {
        "vocab": {t: i for i, t in enumerate(["<unk>", "<s>", "</s>", *tokens])}
    }
    stored = stored_form(model, decoder={"type": "WordPiece", "prefix": "##", "cleanup": cleanup})
    ours, oracle = native(stored), tokenizers.Tokenizer.from_str(stored)
    for token_id in range(ours.vocab_size):
        assert ours.decode([token_id] * 2) == oracle.decode([token_id] * 2)


def assert_same_normal_form(normalizers, texts):
    """With no tokens but bytes, the ids spell the normalized text."""
    rows = [[token, 0] for token in ["<unk>", "<s>", "</s>"]]
    rows += [[f"<0x{byte:02X}>", 0] for byte in range(256)]
    stored = stored_form(unigram(byte_tokens=[0]) | {"vocab": rows}, normalizers)
    oracle = tokenizers.Tokenizer.from_str(stored).normalizer
    options = {"parse_special_tokens": False, "add_special_tokens": False}
    for text, ids in zip(texts, native(stored).encode_batch(texts, **options), strict=True):
        assert (ids - 3).astype("uint8").tobytes().decode() == oracle.normalize_str(text)


def around(chars, context):
    for at in range(0, len(chars), 500):
        yield "".join(context.replace("_", char) for char in chars[at : at + 500])


@pytest.mark.parametrize("name", ["NFD", "NFKD", "StripAccents", "Lowercase"])
def test_normalizer_on_each_char(name):
    assert_same_normal_form(steps(name), list(around(USED_PLANES, "_")))


# It gives an x for each grapheme of under six bytes, and for each character of a longer one.
GRAPHEME_COUNTER = precompiled(charsmap({bytes([byte]): "x" for byte in range(1, 256)}))


def test_graphemes_around_each_char():
    context = "a_\0_a\0_\u0301\0_\u200d©\u0301\0_\u094dक\u0301\0"
    assert_same_normal_form([GRAPHEME_COUNTER], list(around(USED_PLANES, context)))


def test_graphemes_of_random_sequences():
    rng = random.Random(2)
    kinds = "a\r\n\x01\xad\u0301\u0301\u200d\u200c\u093e\u093c\u094d"
    kinds += "क©❤🌾🇩\u0600\u0d4e\u1100\u1161\u11a8가각"
    texts = ["".join(rng.choices(rng.sample(kinds, 5), k=40)) for _ in range(5000)]
    assert_same_normal_form([GRAPHEME_COUNTER], texts)
    assert_same_normal_form(
        [precompiled(charsmap(dict.fromkeys("\rक©가\u1161\u094d", "x")))], texts
    )


@pytest.mark.parametrize("spelling", ["%r", "%.25f", "%.17E", "%.3e", "%.0f"])
def test_ties_are_broken_as_the_scores_were_rounded(spelling):
    rng = random.Random(3)
    runs = [letter * size for letter in "abcdefgh" for size in (1, 2, 3, 5)]
    rows = ", ".join(f'["{run}", {spelling % -rng.uniform(8, 12)}]' for run in runs)
    model = unigram() | {"vocab": [["<unk>", 0], ["<s>", 0], ["</s>", 0], "ROWS"]}
    texts = ["".join(rng.choices(runs, k=3)) * rng.randrange(1, 3) for _ in range(2000)]
    assert_same_ids(stored_form(model).replace('"ROWS"', rows), texts, [{}])


def test_unknown_run_that_spells_a_token():
    rows = [["<unk>", 50], ["<s>", 50], ["</s>", 50], ["ab", 30], ["", 40], ["c", 31]]
    stored = stored_form(unigram() | {"vocab": rows})
    assert_same_ids_and_offsets(stored, ["ab", "abc", "aba", "cabcab", "x<unk>"])


@pytest.mark.parametrize("name", ["bert", "t5"])
def test_model_with_no_type(name):
    stored = json.loads(word_family(name))
    del stored["model"]["type"]
    assert_same_ids(json.dumps(stored), TEXTS[:100])


@pytest.mark.parametrize(
    ("model", "normalizers", "splits", "reason"),
    [
        (unigram() | {"unk_id": None}, [], [], "no unknown token"),
        (unigram() | {"vocab": []}, [], [], "no unknown token"),
        (unigram() | {"vocab": [["a", -1], ["a", -2]]}, [], [], "listed twice"),
        (unigram() | {"vocab": [["a", -1e308]]}, [], [], "a score"),
        (unigram() | {"vocab": [["a", "low"]]}, [], [], "a score"),
        (unigram() | {"vocab": [["a"]]}, [], [], "a missing setting"),
        (word_piece() | {"unk_token": "absent"}, [], [], "unk_token"),
        (word_piece(prefix="# "), [], [metaspace()], "continuing_subword_prefix"),
        (word_piece(), steps("NFKC"), [], '"NFKC" normalizer'),
        (word_piece(), [replace("a", String="")], [], "empty text"),
        (word_piece(), [], steps("Whitespace"), '"Whitespace" pre-tokenizer'),
        (unigram(), [], [metaspace(), BERT_SPLIT], "after Metaspace"),
        (unigram(), [SPM | {"precompiled_charsmap": "no base64!!!"}], [], "damaged"),
        (unigram(), [precompiled(b"")], [], "damaged"),
        (unigram(), [precompiled(SMALL_CHARSMAP[:5000])], [], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_not_native(model, normalizers, splits, reason):
    with pytest.raises(_native.UnsupportedTokenizer, match=reason):
        native(stored_form(model, normalizers, splits))


def test_normalized_added_token_is_not_native_under_first():
    with pytest.raises(_native.UnsupportedTokenizer, match="first"):
        native(word_family("first_split", added_tokens=[added("f", normalized=True)]))


def test_damaged_charsmap_is_refused_or_read_alike():
    rng = random.Random(4)
    model = unigram() | {"vocab": unigram()["vocab"][:300]}
    used = [at for at, byte in enumerate(SMALL_CHARSMAP) if byte]
    loaded = 0
    for _ in range(100):
        damaged = bytearray(SMALL_CHARSMAP)
        for at in rng.sample(used, 2):
            damaged[at] ^= 1 << rng.randrange(8)
        stored = stored_form(model, [precompiled(damaged)], [SPACE_SPLIT])
        with contextlib.suppress(_native.UnsupportedTokenizer):
            native(stored)
            loaded += 1
            assert_same_ids(stored, TEXTS[500:600], [{}])
    assert 10 < loaded < 90


@pytest.mark.parametrize("name", ["bert", "albert"])
@pytest.mark.parametrize("unit", ["a", "字", "\u0301\u0323", "क्"])
def test_ten_megabyte_word(name, unit):
    """Quadratic time would not finish."""
    stored = word_family(name).replace('_per_word": 100', '_per_word": 100000000')
    assert_same_ids(stored, [unit * 101], [{}])
    ours = native(stored)
    ids = ours.encode_batch([unit * (10_000_000 // len(unit.encode())) + " <s>"])[0]
    assert ids[-2:].tolist() == [1, 2]
