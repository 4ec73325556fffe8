"""The Gopher, C4 and FineWeb filters against datatrove."""

import random
import re
import unicodedata
from functools import cache

import pytest
from filter_oracle import (
    FILTERS,
    RULES,
    SAMPLES,
    OurSplitter,
    Spacy,
    datatrove_verdicts,
    read_sample,
    same_fate,
)
from filter_verdicts import Dropped, our_verdicts

from tokenmill import _native

pytestmark = pytest.mark.filterwarnings("ignore:.*lack of stop words")

AS_ENGLISH = {"filter.unspaced_scripts": False}
ALL = {name: {} for name in FILTERS}
AS_FINEWEB = ALL | {"c4": {"filter_no_terminal_punct": False}}
NO_TERMINAL_RULE = {"c4.terminal_punctuation": False}


def assert_as_datatrove(texts, folder, steps, settings, known=None):
    got = our_verdicts(texts, folder, filter=list(steps), set=AS_ENGLISH | settings)
    wanted = datatrove_verdicts(texts, steps, OurSplitter(), known)
    for text, ours, theirs in zip(texts, got, wanted, strict=True):
        assert ours == theirs, (text, steps)
    return {verdict.reason for verdict in got if isinstance(verdict, Dropped)}


@pytest.fixture(params=SAMPLES)
def sample(request, shared):
    return read_sample(shared / "data/text" / SAMPLES[request.param])


def test_given_our_splitter_datatrove_does_the_same_to_each_real_document(sample, tmp_path):
    known = {}
    for name in FILTERS:
        assert assert_as_datatrove(sample, tmp_path, {name: {}}, {}, known)
    assert_as_datatrove(sample, tmp_path, AS_FINEWEB, NO_TERMINAL_RULE, known)


def test_with_spacy_datatrove_keeps_nearly_the_same_real_documents(sample, tmp_path):
    sample = sample[::2]  # spaCy is slow. tools/compare_filters.py takes all.
    theirs = datatrove_verdicts(sample, AS_FINEWEB, Spacy())
    for settings, least in (({}, 0.98), (AS_ENGLISH, 0.995)):
        ours = our_verdicts(sample, tmp_path, filter=list(ALL), set=NO_TERMINAL_RULE | settings)
        assert sum(map(same_fate, ours, theirs)) >= least * len(sample)


def test_only_real_documents_in_scripts_without_spaces_are_treated_apart(sample, tmp_path):
    unspaced = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]")
    for name in FILTERS:
        adapted = our_verdicts(sample, tmp_path, filter=name)
        plain = our_verdicts(sample, tmp_path, filter=name, set=AS_ENGLISH)
        for text, first, second in zip(sample, adapted, plain, strict=True):
            assert first == second or len(unspaced.findall(text)) > len(text) / 15


SPLIT_LIKE_SPACY = """\
Don't they know it's Dr. Smith's? I can't, won’t and cannot; we'd gonna, DON'T, dont, well.
"Well-known (really!)," she said... and/or w/o this/that, e.g. U.S. rules, i.e., J. Doe, Inc.
It costs $5, US$7, 20€ or 3.5% (10km, 5mm, 2-3, 1,000.50, 9:30, +1, a+b, #1, 50+) at 5 p.m. today.
See https://a-b.example.com/x-y?z=w, www.my-site.org. or me-too@example.com; end.Next a,b x=y
One--two—three – four… five……  [six] {seven} <eight> *nine* _ten_ ©2020 fine😀 :) :-( <3 C++
¿Qué? «Привет, мир!» NASA. Straße. 안녕하세요. l'eau 'quoted' ‘so’ a. b. . .. ... ....x..y
First one. "Second one!" Third?! (Fourth.) Fifth...  still fifth.  (Sixth) \t end"""


def test_words_and_sentences_are_split_as_by_spacy():
    spacy, ours = Spacy(), OurSplitter()
    for text in [*SPLIT_LIKE_SPACY.splitlines(), SPLIT_LIKE_SPACY]:
        assert ours.word_tokenize(text) == spacy.word_tokenize(text)
        assert ours.sent_tokenize(text) == spacy.sent_tokenize(text)


ODD = [
    *"# ... … .... - • -- { } [1] [] [٣] [edit] [x]".split(" "),
    *"[ 1234 １ ‘ ’ ! ? \" ' . , 。 ។ 水車 é 😀 \0".split(" "),
    *[
        "[citation needed]",
        "[[2]3]",
        "Lorem Ipsum",
        "lorem[4] ipsum",
        "JavaScript",
        "don't",
        "U.S.",
    ],
    *["terms of use", "Privacy Policy", "uses coo\u212aies", "cookie policy", "use of cookies"],
    *["use cookies", "a-b", "x" * 40, "é" * 30, "ab c", "a bc", "\U00011047"],
]
SPACES = ["  ", "\t", "\xa0", "\u3000", "\x1f", "\u2009", "\u1680", ""]
BREAKS = ["\n\n", "\n\n\n", "\r\n", "\r", " \n", "\n \n", *"\v\f\x1c\x1d\x1e\x85\u2028\u2029"]
STOP_WORDS = "the be to of and that have with The".split()


def random_document(rng):
    """Prose with a few faults, each to a degree that may or may not break a rule."""

    def degree(most):
        return rng.uniform(0, most) if rng.random() < 0.2 else 0

    odd, stops = degree(0.4), rng.choice([0.01, 0.2, 0.2, 0.2])
    oddities = rng.sample(ODD, rng.choice([1, 1, 2, 10]))
    longest = rng.choice([3, 9, 9, 9, 9, 9, 9, 26])
    odd_spaces, odd_breaks, bullets, trailing, bare = map(degree, (0.5, 1, 2, 0.6, 2))
    copied_lines, copied_words, run = degree(0.6), degree(0.08), rng.randint(2, 12)
    line_words, usual_break = rng.choice([3, 6, 20, 20, 50]), rng.choice(["\n", "\n\n"])
    words, lines = [], []

    def word():
        if rng.random() < odd:
            return rng.choice(oddities)
        if rng.random() < stops:
            return rng.choice(STOP_WORDS)
        return "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(1, longest)))

    def line():
        if lines and rng.random() < copied_lines:
            return rng.choice(lines)
        start = len(words)
        for _ in range(rng.randint(1, line_words)):
            at = rng.randrange(len(words) + 1) if run > 4 else 0
            words.extend(words[at : at + run] if rng.random() < copied_words else [word()])
        gaps = (rng.choice(SPACES) if rng.random() < odd_spaces else " " for _ in words)
        body = "".join(next(gaps) + each for each in words[start:])[1:]
        end = "..." if rng.random() < trailing else "" if rng.random() < bare else "."
        return (rng.choice(["- ", " •"]) if rng.random() < bullets else "") + body + end

    for _ in range(rng.choice([1, 3, 5, 8, 15, 30])):
        lines.append(line())  # noqa: PERF401 - line() reads the list.
    ends = (rng.choice(BREAKS) if rng.random() < odd_breaks else usual_break for _ in lines)
    text = "".join(each + end for each, end in zip(lines, ends, strict=True))
    return rng.choice(["", "", "\n", " "]) + "A" * rng.randrange(2) + text[: rng.choice([-1, None])]


@cache
def random_documents(count, seed):
    rng = random.Random(seed)
    return [text for _ in range(count) if (text := random_document(rng)).strip()]


def random_settings(rng):
    """Our keys, and datatrove's keywords for each filter that mean the same."""
    ours, theirs = {}, {name: {} for name in FILTERS}

    def pick(keys, values, off):
        value = rng.choice([*values, "off"])
        ours.update(dict.fromkeys(keys.split(), value))
        return off if value == "off" else value

    def switch(key):
        ours[key] = rng.random() < 0.6
        return ours[key]

    shares, never = [0.05, 0.25, 0.5], float("inf")
    theirs["gopher_repetition"] = {
        "dup_para_frac": pick("gopher.max_duplicate_paragraphs", shares, None),
        "dup_para_char_frac": pick("gopher.max_duplicate_paragraph_chars", shares, None),
        "dup_line_frac": pick("gopher.max_duplicate_lines", shares, None),
        "dup_line_char_frac": pick("gopher.max_duplicate_line_chars", shares, None),
        "top_n_grams": [(n, pick(f"gopher.max_top_{n}gram", shares, never)) for n in (2, 3, 4)],
        "dup_n_grams": [
            (n, pick(f"gopher.max_duplicate_{n}gram", [0, *shares], never)) for n in range(5, 11)
        ],
    }
    stop_words = rng.sample([*STOP_WORDS, "é", "a"], 5)
    ours["gopher.stop_words"] = " ".join(stop_words)
    theirs["gopher_quality"] = {
        "min_doc_words": pick("gopher.min_words", [5, 30], None),
        "max_doc_words": pick("gopher.max_words", [100, 200], None),
        "min_avg_word_length": pick("gopher.min_mean_word_length", [2, 4], None),
        "max_avg_word_length": pick("gopher.max_mean_word_length", [6, 12.5], None),
        "max_symbol_word_ratio": pick("gopher.max_hashes gopher.max_ellipses", shares, None),
        "max_bullet_lines_ratio": pick("gopher.max_bullet_lines", shares, None),
        "max_ellipsis_lines_ratio": pick("gopher.max_ellipsis_lines", shares, None),
        "max_non_alpha_words_ratio": pick("gopher.min_words_with_letters", [0.5, 0.9], None),
        "min_stop_words": pick("gopher.min_stop_words", [1, 3], None),
        "stop_words": stop_words,
    }
    theirs["c4"] = {
        "max_word_length": pick("c4.max_word_length", [9, 30], -1),
        "min_words_per_line": pick("c4.min_line_words", [1, 5], -1),
        "min_num_sentences": pick("c4.min_sentences", [1, 10], -1),
        "remove_citations": switch("c4.citations"),
        "filter_no_terminal_punct": switch("c4.terminal_punctuation"),
        "filter_lorem_ipsum": switch("c4.lorem_ipsum"),
        "filter_javascript": switch("c4.javascript"),
        "filter_curly_bracket": switch("c4.curly_bracket"),
        "filter_policy": switch("c4.policy"),
        "split_paragraph": not switch("c4.by_sentence"),
    }
    ours["fineweb.terminators"] = rng.choice(["", ".!。", "a…"])
    theirs["fineweb"] = {
        "line_punct_thr": pick("fineweb.min_punctuated_lines", shares, 0),
        "line_punct_exclude_zero": switch("fineweb.keep_unpunctuated"),
        "stop_chars": tuple(ours["fineweb.terminators"]) or None,
        "short_line_thr": pick("fineweb.max_short_lines", shares, never),
        "short_line_length": pick("fineweb.short_line_length", [10, 40], 0),
        "char_duplicates_ratio": pick("fineweb.max_duplicate_line_chars", [0, *shares], never),
        "new_line_ratio": pick("fineweb.max_newlines", [0, *shares], never),
    }
    return ours, theirs


@pytest.mark.filterwarnings(
    "ignore:--set .* has no effect",
    "ignore:Mean of empty slice",
    "ignore:invalid value encountered",
)
@pytest.mark.parametrize("name", FILTERS)
def test_random_documents_meet_every_rule_as_in_datatrove(name, tmp_path):
    reasons = assert_as_datatrove(random_documents(1200, 0), tmp_path, {name: {}}, {})
    for seed in range(1, 13):
        ours, theirs = random_settings(random.Random(seed))
        texts = random_documents(150, seed)
        reasons |= assert_as_datatrove(texts, tmp_path, {name: theirs[name]}, ours)
    assert reasons - {"empty"} == {
        f"{name}:{rule}" for rule in RULES[name].values() if rule != "empty"
    }


def test_the_filters_run_in_finewebs_order_however_they_are_named(tmp_path):
    texts = random_documents(600, 99)
    got = our_verdicts(texts, tmp_path, filter="fineweb,c4,gopher", set=AS_ENGLISH)
    assert got == datatrove_verdicts(texts, ALL, OurSplitter())


def test_windows_that_differ_only_in_their_spaces_are_repeats(tmp_path):
    rng = random.Random(0)

    def respaced(letters):
        return "".join(letter + " " * (rng.random() < 0.4) for letter in letters)

    runs = ["".join(rng.choices("abcdefgh", k=rng.randint(8, 40))) for _ in range(300)]
    texts = [" ".join(respaced(run) for _ in range(6)) for run in runs]
    for n in (5, 7, 10):
        settings = {f"gopher.max_top_{k}gram": "off" for k in (2, 3, 4)}
        settings |= {
            f"gopher.max_duplicate_{k}gram": 0.1 if k == n else "off" for k in range(5, 11)
        }
        steps = {"gopher_repetition": {"top_n_grams": [], "dup_n_grams": [(n, 0.1)]}}
        assert assert_as_datatrove(texts, tmp_path, steps, settings)


def test_every_character_has_the_class_that_python_and_datatrove_give_it(tmp_path):
    codes = [
        *range(0x3400),
        *range(0xA400, 0xAC00),
        *range(0xFE00, 0x12000),
        *range(0x16A00, 0x16F00),
    ]
    known = [
        chr(code) for code in [*codes, 0x1BC9F, 0x1DA88] if unicodedata.category(chr(code)) != "Cn"
    ]
    off = dict.fromkeys(
        ["min_mean_word_length", "max_hashes", "max_ellipses", "min_stop_words"], "off"
    )
    settings = {f"gopher.{key}": value for key, value in off.items()} | {"gopher.min_words": 2}
    keywords = {"min_avg_word_length": None, "max_symbol_word_ratio": None, "min_stop_words": None}
    steps = {"gopher_quality": keywords | {"min_doc_words": 2}}
    assert len(assert_as_datatrove([f"x {c}" for c in known], tmp_path, steps, settings)) >= 2
    texts = [f"Over thirty characters, and then {c}" for c in known]
    assert assert_as_datatrove(texts, tmp_path, {"fineweb": {}}, {})


@pytest.mark.parametrize("unspaced", [False, True])
def test_words_and_sentences_lose_no_character(unspaced):
    rng = random.Random(1)
    pieces = [
        *ODD,
        *SPACES,
        *BREAKS,
        *SPLIT_LIKE_SPACY.split(),
        *"  abcdefgh.,;",
        "ภาษาไทย",
        "かなカナ漢字",
    ]
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.choice([0, 1, 3, 40])))
        words = _native.split_words(text, unspaced)
        assert all(words)
        assert "".join(words) == "".join(text.split())
        assert "".join(_native.split_sentences(text, unspaced)) == text
        if not unspaced:
            # A word's place in a 64-byte block, and what follows it, must not matter.
            assert words == [word for chunk in text.split() for word in _native.split_words(chunk)]
