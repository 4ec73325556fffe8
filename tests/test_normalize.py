"""--normalize, against Python's str and unicodedata."""

import itertools
import random
import re
import string
import unicodedata

import pytest
from cleaned import ENGLISH, cleaned, differences, outcome

import tokenmill

# Those of Unicode 13, which Python 3.10 and every utf8proc that we link know.
NEWER = re.compile(
    "[\u061d\u0870-\u089f\u08b5\u08c8-\u08d2\u0c3c\u0c5d\u0cdd\u0cf3\u0ece\u170d\u1715\u171f\u180f"
    "\u1ac1-\u1aff\u1b4c-\u1b4f\u1b7d-\u1b7f\u1c89\u1c8a\u1dfa\u2c2f\u2c5f\u2e53-\u2e5d"
    "\ua7c0\ua7c1\ua7cb-\ua7f4\U00010570-\U00010d8f\U00010ec0-\U00010fcf\U00011000-\U0001cfff"
    "\U0001df00-\U0001e8ff\U0001fa00-\U0001faff]"
)
EVERY = [
    character
    for character in map(chr, range(0x30000))
    if unicodedata.category(character) not in {"Cn", "Cs", "Co"} and not NEWER.match(character)
]
NOT_IDEOGRAPHS = [c for c in EVERY if not unicodedata.name(c, "").startswith("CJK UNIFIED")]
TRICKY = [
    *"aAeEoΣΣΣσΑİIẞȺǅ.':,-$ \t\n\r\x00\x0b\x1c\x7f\x85\x9f\xa0\xad©。’…\u2028\u3000\u200d",
    *"\u0301\u0323\u0328\u0308\u0344\u0345\u212b\u0958ﬁ①ｶﾞ\ufdfa\u0b47\u0b3e\u0f73",
    *"\u1100\u1161\u11a7\u11a8가각\U00010400\U00010100\U0001d15e🌾",
]


def without_controls(text):
    text = re.sub("\r\n|[\r\v\f\x85]", "\n", text)
    return "".join(c for c in text if c in "\t\n" or unicodedata.category(c) != "Cc")


def without_punctuation(text):
    return "".join(
        c for c in text if c not in string.punctuation and unicodedata.category(c)[0] != "P"
    )


ORACLES = {
    "control": without_controls,
    "nfc": lambda text: unicodedata.normalize("NFC", text),
    "nfkc": lambda text: unicodedata.normalize("NFKC", text),
    "lower": str.lower,
    "punct": without_punctuation,
    "space": lambda text: " ".join(text.split()),
}


def expected(text, steps):
    for name, oracle in ORACLES.items():
        if name in steps:
            text = oracle(text)
    return text if re.search("[\\S\x1c-\x1f]", text) else None


def check(tmp_path, texts, steps):
    results = cleaned(tmp_path, texts, normalize=steps)
    assert not differences(texts, results, [expected(text, steps) for text in texts])


def in_groups(pieces):
    return ["0".join(pieces[at : at + 20]) for at in range(0, len(pieces), 20)]


@pytest.mark.parametrize("step", ORACLES)
def test_every_character(tmp_path, step):
    check(tmp_path, in_groups(EVERY), [step])


def test_sigma_beside_every_character(tmp_path):
    check(tmp_path, in_groups([f"{c}Σ0A{c}Σ0AΣ{c}0AΣ{c}a" for c in NOT_IDEOGRAPHS]), ["lower"])


@pytest.mark.parametrize("form", ["nfc", "nfkc"])
def test_every_decomposition_composes_again(tmp_path, form):
    pieces = [f"{unicodedata.normalize('NFD', c)}0{c}\u0323" for c in NOT_IDEOGRAPHS]
    check(tmp_path, in_groups(pieces), [form])


@pytest.mark.parametrize(
    "steps",
    [
        *(
            list(c)
            for n in (1, 2, 3)
            for c in itertools.combinations(["space", "punct", "lower"], n)
        ),
        ["nfc"],
        ["nfkc"],
        ["nfc", "control"],
        [*ORACLES],
    ],
    ids=",".join,
)
def test_random_mixtures(tmp_path, steps):
    rng = random.Random(1)
    texts = ["".join(rng.choices(TRICKY, k=rng.randrange(1, 14))) for _ in range(4000)]
    check(tmp_path, texts, steps)


def test_real_text(tmp_path, real_texts):
    texts = list(filter(set(EVERY).issuperset, real_texts[::10]))
    check(tmp_path, texts, [*ORACLES])


def test_a_million_marks_take_linear_time(tmp_path):
    count = 500_000
    [result] = cleaned(tmp_path, ["x" + "\u0301\u0323" * count], normalize="nfc")
    assert hash(result) == hash("x" + "\u0323" * count + "\u0301" * count)


def test_what_is_left_blank_is_dropped(tmp_path):
    results, report = outcome(tmp_path, ["?!", "- -", "\0 \0", "a"], normalize="control,punct")
    assert results == [None, None, None, "a"]
    assert report["dropped"] == {"empty": 3}


def test_repairs_come_before_the_filters_and_reshaping_after(tmp_path):
    seen = []

    def note(texts):
        seen.extend(texts)
        return texts

    results = cleaned(tmp_path, ["Ａ\0,  B"], normalize="space,lower,nfkc,control", stages=[note])
    assert (seen, results) == (["A,  B"], ["a, b"])


def test_an_unknown_name_gets_a_suggestion(tmp_path):
    with pytest.raises(tokenmill.UsageError, match='did you mean "lower"'):
        cleaned(tmp_path, [ENGLISH], normalize="lowercase")
