"""The filters on other languages, and on texts made to be slow."""

import random
import resource
import subprocess
import warnings

import pytest
from filter_verdicts import Dropped, our_verdicts
from prepared import COMMAND, jsonl, manifest_of, write

import tokenmill

ENGLISH = """\
The old mill stands at the bend of the river, where water runs fastest in spring.
Farmers from three villages once brought their wheat there with carts and horses.
Today a small museum explains how wooden gears turned such heavy stones.
Children have fun grinding a handful of flour, which they may take home.
On market days the baker next door sells warm bread until noon."""
GERMAN = """\
Die alte Mühle steht an der Biegung des Flusses, wo das Wasser im Frühling am schnellsten fließt.
Bauern aus drei Dörfern brachten früher ihren Weizen mit Wagen und Pferden dorthin.
Heute erklärt ein kleines Museum, wie hölzerne Zahnräder so schwere Steine drehten.
Kinder mahlen gern eine Handvoll Mehl, die sie mit nach Hause nehmen dürfen.
An Markttagen verkauft der Bäcker nebenan bis mittags warmes Brot."""
UNSPACED = {
    "zh": """\
老磨坊坐落在河流的拐弯处，每到春天，那里的水流得最急。
从前，附近三个村子的农民都赶着马车，把自家的小麦运到这里来。
如今，一座小小的博物馆向游客介绍木制齿轮怎样带动沉重的石磨。
孩子们喜欢亲手磨一把面粉，还可以装进纸袋带回家去！
每逢赶集的日子，隔壁的师傅总会说：“刚出炉的面包，中午以前就卖完了。”""",
    "ja": """\
古い水車小屋は川の曲がり角にあり、春になると水の流れがいちばん速くなります。
昔は三つの村の農家が、馬車に小麦を積んでここまで運んできたそうです。
今では小さな博物館が、木の歯車で重い石臼を回す仕組みを紹介しています。
子どもたちは自分でひいた粉を袋に入れて、うれしそうに家へ持ち帰る。
市の立つ日には、隣のパン屋が昼まで焼きたてを売っているのをご存じでしたか？""",
    "th": """\
โรงสีเก่าตั้งอยู่ตรงโค้งแม่น้ำ ซึ่งเป็นจุดที่น้ำไหลแรงที่สุดในฤดูฝน
สมัยก่อนชาวนาจากสามหมู่บ้านจะขนข้าวเปลือกมาที่นี่ด้วยเกวียนเทียมวัว
ปัจจุบันมีพิพิธภัณฑ์เล็กอธิบายว่าเฟืองไม้หมุนหินโม่อันหนักอึ้งได้อย่างไร
เด็กนักเรียนชอบลองโม่แป้งด้วยตัวเอง แล้วใส่ถุงกระดาษนำกลับไปฝากพ่อแม่
ทุกวันที่มีตลาดนัด ร้านข้างเคียงจะขายขนมปังอบใหม่จนถึงเวลาเที่ยง""",
}
ALL = "gopher,c4,fineweb"


def test_prose_without_spaces_is_kept_whole(tmp_path):
    texts = [ENGLISH, *UNSPACED.values()]
    assert our_verdicts(texts, tmp_path, filter=ALL) == texts
    for name in ("gopher", "c4"):
        as_english = our_verdicts(texts, tmp_path, filter=name, set="filter.unspaced_scripts=false")
        assert [isinstance(verdict, Dropped) for verdict in as_english] == [False, True, True, True]


@pytest.mark.parametrize("language", UNSPACED)
def test_junk_without_spaces_is_still_dropped(language, tmp_path):
    prose = UNSPACED[language]
    lines, letters = prose.splitlines(), [c for c in prose if c.isalpha()]
    rng = random.Random(0)
    menu = "\n".join("".join(rng.sample(letters, 9)) + "。" for _ in range(40))
    prices = "".join(
        f"{line} {' '.join(str(rng.randrange(9999)) for _ in range(9))}。\n" for line in lines
    )
    junk = {
        "gopher_quality:too_few_words": "\n".join(lines[:3])[:-9],
        "gopher_repetition:duplicate_lines": prose + "\n" + prose,
        "gopher_repetition:duplicate_5gram": "".join(lines * 2),
        "gopher_quality:words_without_letters": prices,
        "c4:curly_bracket": "{" + prose,
    }
    got = our_verdicts([prose, *junk.values()], tmp_path, filter=ALL)
    assert got == [prose, *map(Dropped, junk)]
    assert our_verdicts([prose, menu], tmp_path, filter="fineweb")[1] == Dropped(
        "fineweb:short_lines"
    )


def test_other_languages_need_their_stop_words_and_are_told_so(tmp_path):
    texts = [ENGLISH, GERMAN]
    with pytest.warns(UserWarning, match='English stop words, so nearly all in "de"'):
        got = our_verdicts(texts, tmp_path, filter=ALL, language="en,de")
    assert got == [ENGLISH, Dropped("gopher_quality:stop_words")]
    with pytest.warns(UserWarning, match="1 document dropped for lack of stop words"):
        assert our_verdicts(texts, tmp_path, filter=ALL) == got
    with pytest.warns(UserWarning, match="c4.terminal_punctuation=false"):
        our_verdicts(texts, tmp_path, filter="c4", language="en,hi")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for setting in ("gopher.stop_words=the of der und", "gopher.min_stop_words=off"):
            assert our_verdicts(texts, tmp_path, filter=ALL, language="en,de", set=setting) == texts
        texts = [ENGLISH, UNSPACED["zh"]]
        assert our_verdicts(texts, tmp_path, filter=ALL, language="en,zh") == texts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"filter": "gofer"}, 'did you mean "gopher"'),
        ({"filter": "gopher", "set": "gopher.min_word=3"}, 'did you mean "gopher.min_words"'),
        ({"filter": "gopher", "set": "gopher.max_bullet_lines=90"}, "from 0 to 1"),
        ({"filter": "gopher", "set": "gopher.stop_words=der"}, "fewer words than"),
        ({"min_chars": 9, "max_chars": 8}, "--min-chars is over --max-chars"),
    ],
)
def test_settings_that_make_no_sense_are_refused(options, message, tmp_path):
    with pytest.raises(tokenmill.UsageError, match=message):
        our_verdicts([ENGLISH], tmp_path, **options)


def test_no_text_takes_quadratic_time(tmp_path):
    """Any would take hours at this size. The limit is on CPU time, so load doesn't matter."""
    size = 1_000_000
    units = [
        *"a(.[ \n$水ั",
        "a ",
        "a\t",
        "a-",
        "a.",
        "a@",
        "1.",
        "[1",
        "'s",
        "a.B",
        "a\n",
        ". ",
        "cookie ",
    ]
    texts = ["x" + unit * (size // len(unit)) + "y" for unit in units]
    texts += [" ".join(f"{'p' * 20}{i}{'q' * 20}" for i in range(size // 40)), "[" + "1" * size]
    path = write(tmp_path / "in.jsonl", jsonl([ENGLISH, *texts]))
    words = write(tmp_path / "words.txt", b"a a a a a a a a b\n")
    never = [f"gopher.max_top_{n}gram=1000" for n in (2, 3, 4)]
    never += [f"gopher.max_duplicate_{n}gram=1" for n in range(5, 11)]
    never += ["c4.max_word_length=off", "c4.terminal_punctuation=false", "c4.min_line_words=0"]

    def limit_cpu():
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    for name in ("gopher_repetition", "gopher_quality", "c4", "fineweb"):
        out = tmp_path / name
        flags = ["--tokenizer", "none", "--filter", name, "--set", ",".join(never)]
        flags += ["--block-words", words] * (name == "fineweb")
        command = [*COMMAND, "prepare", path, "-o", out, *flags]
        subprocess.run(command, check=True, capture_output=True, preexec_fn=limit_cpu)
        assert manifest_of(out)["records_read"] == len(texts) + 1
