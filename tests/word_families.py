"""WordPiece and Unigram configurations, as small tokenizers that the tests train themselves."""

import base64
import functools
import itertools
import json
import math
import random
import struct
from collections import Counter

import tokenizers
from tokenizer_families import assert_ids, expected_ids, native
from tokenizer_texts import ATOMS, EVERY_CHAR, random_texts

TINY = {"window_bytes": 7, "cache_bytes": 4096}

# Planes 4 to 13 and 15 to 16 have nothing but unassigned and private characters.
USED_PLANES = [
    char for char in EVERY_CHAR if char < "\U00032400" or "\U000e0000" <= char < "\U000e1100"
]

# What a normalizer or a grapheme rule treats apart, beyond ATOMS.
WORD_ATOMS = [
    *"▁▁#_İΣﬁ①¨ﷺ\uff9e\ufffd\x7f\u200d\u200c©\u0600\u0d4e\u0f73\u0651\u064e\u0e33\u302e\U0001d165",
    *["##", "``", "  ", "\r\n", "<unk>", "[UNK]", "<0x61>", "क्", "🇩🇪", "\uf900"],
]


def word_texts(seed, count):
    rng = random.Random(seed)
    texts = random_texts(seed, count // 2)
    for _ in range(count // 2):
        atoms = rng.sample(WORD_ATOMS, rng.choice([1, 3, 8])) + rng.sample(ATOMS, 4)
        texts.append("".join(rng.choices([*atoms, " ", "e"], k=rng.choice([1, 2, 5, 30]))))
    return texts


def charsmap(rules):
    """The Precompiled format, with a block of 256 units for each node's children."""
    units, replacements, blocks = [256 << 10] + [0] * 511, b"", {b"": 256}
    for listed, replacement in rules.items():
        key = listed.encode() if isinstance(listed, str) else listed
        for size in range(1, len(key) + 1):
            place = blocks[key[: size - 1]] + key[size - 1]
            if key[:size] not in blocks:
                blocks[key[:size]] = len(units)
                units[place] = (place ^ len(units)) << 10 | key[size - 1]
                units += [0] * 256
        units[place] |= 0x100
        units[blocks[key]] = 1 << 31 | len(replacements)
        replacements += replacement.encode() + b"\0"
    return struct.pack(f"<I{len(units)}I", 4 * len(units), *units) + replacements


def precompiled(stored):
    return {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(stored).decode()}


SMALL_CHARSMAP = charsmap(
    dict.fromkeys("\n\r\t\xa0\u3000\u200b\u200d\ufeff\ufffd▁", " ")
    | dict.fromkeys("\x01\x1c\x7f\U000e0001", "")
    | {"ﬁ": "fi", "²": "2", "¨": " \u0308", "ﷺ": "a b c", "ſ": "s", "\U0001d400": "A", "Z": "zz"}
    | {"e\u0301": "é", "é\u0323": "ẹ\u0301", "\u0958": "क\u093c", "\u0600a": "", "\u0344": "\u0301"}
)
SPM = precompiled(SMALL_CHARSMAP)
BERT_SPLIT, SPACE_SPLIT = {"type": "BertPreTokenizer"}, {"type": "WhitespaceSplit"}
OLD_METASPACE = {"type": "Metaspace", "replacement": "▁", "str_rep": "▁", "add_prefix_space": True}


def bert(clean_text=True, handle_chinese_chars=True, strip_accents=None, lowercase=True):
    return {"type": "BertNormalizer", **locals()}


def metaspace(prepend_scheme="always", split=True, replacement="▁"):
    return {"type": "Metaspace", **locals()}


def replace(content, **pattern):
    return {"type": "Replace", "pattern": pattern, "content": content}


def strip(strip_left, strip_right):
    return {"type": "Strip", **locals()}


def steps(*types):
    return [{"type": name} for name in types]


def added(content, **flags):
    unset = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    return {"id": 0, "content": content} | unset | flags


@functools.cache
def substrings():
    """Counted in unsplit text, so that a word cut in the wrong place changes the ids."""
    text = "".join(word_texts(seed=0, count=1000))
    text += text.lower()
    counts = Counter(text[at : at + size] for at in range(len(text)) for size in (1, 2, 3, 5))
    common = dict(counts.most_common(4000))
    for lacking in ["<unk>", "<s>", "</s>", "k", "字"]:
        common.pop(lacking, None)
    return common


def word_piece(prefix="##", limit=100):
    starts = [token.replace(" ", "▁") for token in substrings()]
    tokens = ["<unk>", "<s>", "</s>", *starts, *(prefix + token for token in starts[::-1][300:])]
    return {
        "type": "WordPiece",
        "unk_token": "<unk>",
        "continuing_subword_prefix": prefix,
        "max_input_chars_per_word": limit,
        "vocab": {token: number for number, token in enumerate(dict.fromkeys(tokens))},
    }


def unigram(mark="▁", byte_tokens=()):
    scores = dict.fromkeys(["<unk>", "<s>", "</s>", *(f"<0x{b:02X}>" for b in byte_tokens)], 0.0)
    for token, count in substrings().items():
        scores.setdefault(token.replace(" ", mark), math.log(count / 1e6))
    scores.setdefault("e e", -1.0)
    rows = [list(row) for row in scores.items()]
    return {"type": "Unigram", "unk_id": 0, "vocab": rows, "byte_fallback": bool(byte_tokens)}


def stored_form(model, normalizers=(), splits=(), added_tokens=(), decoder=None):
    if model["type"] == "WordPiece":
        prefix = model["continuing_subword_prefix"]
        usual_decoder = {"type": "WordPiece", "prefix": prefix, "cleanup": True}
    else:
        usual_decoder = next((split for split in splits if split["type"] == "Metaspace"), None)
    specials = [added(token, special=True) for token in ("<unk>", "<s>", "</s>")]
    return json.dumps(
        {
            "added_tokens": [*specials, *added_tokens],
            "normalizer": {"type": "Sequence", "normalizers": list(normalizers)},
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": list(splits)},
            "post_processor": {"type": "BertProcessing", "cls": ["<s>", 1], "sep": ["</s>", 2]},
            "decoder": decoder or usual_decoder,
            "model": model,
        }
    )


def bert_families():
    for flags in itertools.product([True, False], repeat=4):
        name = "bert_" + "".join(str(int(flag)) for flag in flags)
        yield name, (word_piece, [bert(*flags)], [BERT_SPLIT])


def metaspace_families():
    for scheme, split in itertools.product(["always", "first", "never"], [True, False]):
        name, stage = f"{scheme}_{'split' if split else 'whole'}", metaspace(scheme, split)
        yield name, (unigram, [SPM, strip(False, True), replace("▁", Regex=" {2,}")], [stage])
        yield name + "_words", (unigram, [SPM], [SPACE_SPLIT, stage])


ALBERT = [replace('"', String="``"), *steps("NFKD", "StripAccents", "Lowercase"), SPM]
WORD_FAMILIES = {
    "bert": (word_piece, [bert()], [BERT_SPLIT]),
    "short_words": (lambda: word_piece(limit=4), [bert(lowercase=False)], [BERT_SPLIT]),
    "no_prefix": (lambda: word_piece(prefix=""), steps("NFD", "Lowercase"), [SPACE_SPLIT]),
    "marked_word_piece": (lambda: word_piece(prefix="▁"), steps("NFKD"), [metaspace()]),
    "t5": (unigram, [SPM], [SPACE_SPLIT, OLD_METASPACE]),
    "albert": (unigram, [*ALBERT, replace(" ", Regex=" {2,}")], [metaspace()]),
    "stripped": (
        unigram,
        [strip(True, True), replace("", Regex=r"\s{2,}|\d")],
        [metaspace("first")],
    ),
    "unnormalized": (unigram, [], [SPACE_SPLIT, metaspace("first")]),
    "unsplit": (lambda: unigram(" "), [], []),
    "byte_fallback": (lambda: unigram(byte_tokens=range(256)), [SPM], [metaspace()]),
    "some_bytes": (lambda: unigram(byte_tokens=range(0xF0)), [], [metaspace(replacement="字")]),
    "punctuation_mark": (
        lambda: unigram("_"),
        [bert()],
        [BERT_SPLIT, metaspace("first", True, "_")],
    ),
    **dict(bert_families()),
    **dict(metaspace_families()),
}


def word_family(name, **more):
    make_model, normalizers, splits = WORD_FAMILIES[name]
    return stored_form(make_model(), normalizers, splits, **more)


def assert_same_ids(stored, texts, all_tunings=({}, TINY), **options):
    """Both sides read the same JSON: `tokenizers` changes scores by loading and saving them."""
    expected = expected_ids(tokenizers.Tokenizer.from_str(stored), texts, **options)
    for tuning in all_tunings:
        assert_ids(native(stored, **tuning), texts, expected, **options)


def assert_same_offsets(ours, oracle, texts):
    oracle.encode_special_tokens = False
    for text, wanted in zip(texts, oracle.encode_batch(texts), strict=True):
        assert ours.encode_with_offsets(text) == (wanted.ids, wanted.offsets), ascii(text)


def assert_same_tokens(ours, oracle, seed=5):
    vocab = oracle.get_vocab()
    assert ours.vocab_size == max(vocab.values()) + 1
    for token, token_id in vocab.items():
        assert ours.token_to_id(token) == token_id
        assert ours.id_to_token(token_id) == oracle.id_to_token(token_id)
    rng = random.Random(seed)
    for _ in range(1000):
        ids = [rng.randrange(rng.choice([5, 300, ours.vocab_size + 2])) for _ in range(4)]
        for skip in (True, False):
            assert ours.decode(ids, skip_special_tokens=skip) == oracle.decode(ids, skip)
