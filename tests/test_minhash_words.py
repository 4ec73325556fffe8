"""The words that MinHash and decontamination see."""

import random
import sys
import unicodedata

import pytest
from datatrove.utils.text import simplify_text
from plain_words import words_of

from tokenmill import _native

PIECES = [
    *["Mill", "wheel", "Donaudampfschifffahrt", "a plain stretch of ASCII that fills a block"],
    *" \n\t.,-_'\x00",
    *["  ", "7", "3.14", "1,000", "\u0663\u066b\u0665", "é", "e\u0301", "ß", "İ", "ΟΔΟΣ", "ﬁ"],
    *["水", "車", "の", "が", "\uff76\uff9e", "น้ำ", "\u0e48", "हिन्दी", "한글", "🌾", "\u00ad"],
    *["\u200b", "\u3002", "\u2019", "€"],
]


def assert_same_words(texts, split):
    """Hashes and words correspond one to one."""
    hash_of, word_of = {}, {}
    for text, hashes in zip(texts, _native.word_hashes(texts), strict=True):
        words = split(text)
        assert len(hashes) == len(words), ascii(text[:200])
        for word, hashed in zip(words, hashes, strict=True):
            assert hash_of.setdefault(word, hashed) == hashed, ascii((word, text[:200]))
            assert word_of.setdefault(hashed, word) == word, ascii((word, text[:200]))
    assert len(hash_of) > 100


def test_random_texts_have_the_plain_words():
    rng = random.Random(0)
    sizes = [rng.randrange(40) for _ in range(2000)] + [8000] * 3
    assert_same_words(["".join(rng.choices(PIECES, k=size)) for size in sizes], words_of)


def test_every_character_is_folded_plainly():
    # Those of Unicode 3.2, which Python and utf8proc both know, whatever their versions.
    chars = [chr(code) for code in range(sys.maxunicode + 1) if not 0x4F00 < code < 0xD700]
    known = [c for c in chars[:0x20000] if unicodedata.ucd_3_2_0.category(c)[0] != "C"]
    phrases = {"\ufdfa", "\ufdfb"}  # Too long to be spelled out.
    assert_same_words([f"a{char}b {char}" for char in known if char not in phrases], words_of)


def test_english_has_datatroves_words(real_texts):
    texts = [text[:3000].encode("ascii", "ignore").decode() for text in real_texts[:300]]
    assert_same_words(texts, lambda text: simplify_text(text).split())


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The MILL, turns!", "the mill turns"),
        ("in 1984, for $3.50", "in 7 for \u0663"),
        ("Crème brûlée", "creme bru\u0302lee"),
        ("Straße", "STRASSE"),
        ("ﬁne \uff37heat", "fine wheat"),
        ("it\u2019s \u201cso\u201d", 'it\'s "so"'),
        ("water\u00admill", "watermill"),
        ("كَتَبَ", "كتب"),
        ("水车 转动\u3002", "水车转动"),
        ("\uff76\uff9e", "ガ"),
        ("น้ำ\u200bแข็ง", "น้ำแข็ง"),
        ("한글", unicodedata.normalize("NFD", "한글")),
    ],
)
def test_spellings_that_are_the_same(one, other):
    first, second = _native.word_hashes([one, other])
    assert first == second != []


@pytest.mark.parametrize(
    ("one", "other"),
    [("कुल", "कल"), ("दिन", "दान"), ("பல்", "பல"), ("ข้าว", "ข่าว"), ("かき", "かぎ"), ("a b", "ab")],
)
def test_spellings_that_differ(one, other):
    first, second = _native.word_hashes([one, other])
    assert first != second


def test_an_endless_word_is_cut_between_characters():
    [hashes] = _native.word_hashes(["a" + "я" * 400_000])
    assert len(hashes) == 4
