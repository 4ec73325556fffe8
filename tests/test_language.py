"""--language."""

import random

import pytest
from cleaned import ENGLISH, GERMAN, cleaned, outcome

import tokenmill

SAMPLES = {
    "en": ENGLISH,
    "de": GERMAN,
    "fr": "Le moulin se trouve au bord de la rivière, et le meunier moud le blé que les paysans "
    "lui apportent chaque automne.",
    "no": "Mølla ligger ved elva, og mølleren maler kornet som bøndene kommer med hver høst. Når "
    "vannet er høyt, går hjulet hele natten, og da får han ikke sove noe særlig.",
    "ru": "Мельница стоит у реки, и мельник мелет зерно, которое крестьяне привозят каждую осень. "
    "Когда вода поднимается высоко, колесо вращается всю ночь, и никто в доме не может уснуть.",
    "he": "הטחנה עומדת ליד הנהר, והטוחן טוחן את החיטה שהאיכרים מביאים אליו בכל שנה בסתיו.",
    "zh": "磨坊在河边，每年秋天农民都会把粮食送到这里来，水位高的时候，水车整夜都在转动。",
    "ja": "水車小屋は川のそばにあり、農家の人たちは毎年秋になると穀物を持ってきます。",
    "th": "โรงสีตั้งอยู่ริมแม่น้ำ และชาวนานำข้าวมาสีทุกปี",
    # Only CLD2's full tables have it.
    "eo": "La muelejo staras apud la rivero, kaj la muelisto muelas la grenon, kiun la kamparanoj "
    "alportas al li ĉiun aŭtunon. Kiam la akvo estas alta, la rado turniĝas dum la tuta nokto.",
}
TRADITIONAL = "磨坊在河邊，每年秋天農民都會把糧食送到這裡來，水位高的時候，水車整夜都在轉動。"


@pytest.mark.parametrize("code", SAMPLES)
def test_one_language_stays_and_the_rest_are_named(tmp_path, code):
    results, report = outcome(tmp_path, [*SAMPLES.values(), "12 + 34 = 46"], language=code)
    assert [text for text in results if text] == [SAMPLES[code]]
    others = [*SAMPLES.keys() - {code}, "unknown"]
    assert report["dropped"] == {f"language:{other}": 1 for other in others}


def test_several_languages_both_chinese_scripts_and_unknown(tmp_path):
    texts = [ENGLISH, GERMAN, SAMPLES["zh"], TRADITIONAL, "12 + 34"]
    assert cleaned(tmp_path, texts, language=["de", "zh", "unknown"]) == [None, *texts[1:]]


def test_a_mixed_text_goes_by_shares(tmp_path):
    mixed = ENGLISH * 7 + "\n" + GERMAN * 3
    texts = [mixed, ENGLISH, GERMAN]
    strict = {"language.min_share": 0.9}
    assert cleaned(tmp_path, texts, language="en")[0] == mixed
    assert outcome(tmp_path, texts, language="de")[1]["dropped"] == {"language:en": 2}
    assert cleaned(tmp_path, texts, language="en", set=strict) == [None, ENGLISH, None]
    assert cleaned(tmp_path, texts, language="en,de", set=strict) == texts
    assert cleaned(tmp_path, texts, language="de", set="language.min_share=0.2")[0] == mixed


def test_a_long_text_is_sampled_all_through(tmp_path):
    inside = ENGLISH * 100 + GERMAN * 600 + ENGLISH * 100
    rare_words = "0 " * 2000 + GERMAN + "0 " * 100_000
    at_the_ends = GERMAN * 3 + "0 " * 2000 + ENGLISH * 30 + "0 " * 100_000 + GERMAN * 3
    texts = [inside, rare_words, at_the_ends]
    assert cleaned(tmp_path, texts, language="de") == texts
    assert cleaned(tmp_path, texts, language="de", set="language.sample_bytes=0")[2] is None
    chinese = [SAMPLES["zh"] * 100 + "." * extra for extra in range(9)]
    assert cleaned(tmp_path, chinese, language="zh") == chinese


def test_a_text_too_long_for_the_counters_of_cld2(tmp_path):
    texts = [ENGLISH * (24_000_000 // len(ENGLISH)), ENGLISH, GERMAN]
    _, report = outcome(tmp_path, texts, language="en", set="language.sample_bytes=0")
    assert report["dropped"] == {"language:de": 1}


def test_best_effort_guesses_at_short_texts(tmp_path):
    texts = [ENGLISH, *ENGLISH.split(), *GERMAN.split()]
    _, unsure = outcome(tmp_path, texts, language="en")
    _, guessed = outcome(tmp_path, texts, language="en", set={"language.best_effort": True})
    assert guessed["dropped"].get("language:unknown", 0) < unsure["dropped"]["language:unknown"]


def test_a_verdict_depends_on_no_other_text(tmp_path):
    rng = random.Random(2)
    alphabet = "".join(SAMPLES.values())
    odd = ["", "\0", "\x01", "\x85", "\uffff", "\U0010ffff", "<a", "&amp", "İ", "Ⱥ"]
    texts = []
    for _ in range(3000):
        at = rng.randrange(len(alphabet))
        texts.append(rng.choice(odd) + alphabet[at : at + rng.randrange(1, 90)] + rng.choice(odd))
    forward = cleaned(tmp_path, texts, language="en,zh,ru")
    assert forward == cleaned(tmp_path, texts[::-1], language="en,zh,ru", workers=3)[::-1]
    assert 100 < forward.count(None) < 2900


@pytest.mark.parametrize(
    ("given", "meant"),
    {
        "English": "en",
        "EN": "en",
        "pt-BR": "pt",
        "deu": "de",
        "iw": "he",
        "jp": "ja",
        "nb": "no",
    }.items(),
)
def test_another_name_gets_the_code(tmp_path, given, meant):
    with pytest.raises(tokenmill.UsageError, match=f'no code "{given}"; did you mean "{meant}"'):
        cleaned(tmp_path, [ENGLISH], language=given)


def test_a_language_that_cld2_names_but_cannot_find_is_refused(tmp_path):
    with pytest.raises(tokenmill.UsageError, match=r"use --classifier: aa ab .* zh zu$"):
        cleaned(tmp_path, [ENGLISH], language="en,os")
