"""--decontaminate against a plain oracle, and with every kind of evaluation file."""

import csv
import gzip
import io
import json
import random
import string
import textwrap
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from page_data import html, pdf, record, response
from plain_words import share_of, shingles_of, words_of
from prepared import cli, jsonl, manifest_of, prepare, snapshot, texts_in, write

import tokenmill

QUESTION = "Which part of an old water mill turns the upper stone when the sluice is opened?"
SHORT = "who built the first tide mill in Ireland"
OTHER = "A miller keeps one sack in ten as his toll, so how many does he keep from forty?"
CHOICES = ["the great spur wheel", "the sack hoist", "a damsel"]
RECORDS = [
    {"question": QUESTION, "subject": "mills", "choices": CHOICES, "answer": 0},
    {"question": SHORT, "subject": "history", "choices": ["monks", "Vikings"], "answer": 0},
]
CLEAN = "Nothing here was ever asked in any test, though it does speak of an old water mill."


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def parquet(records):
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), sink, row_group_size=1)
    return sink.getvalue()


def arrow(records, writer):
    sink, rows = io.BytesIO(), pa.Table.from_pylist(records)
    with writer(sink, rows.schema) as out:
        out.write_table(rows, max_chunksize=1)
    return sink.getvalue()


def table(rows, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(rows)
    return out.getvalue().encode()


@pytest.fixture
def dropped(tmp_path):
    """Which of the texts go, given evaluation files by name."""

    def run(texts, files, **settings):
        paths = [write(tmp_path / "evals" / name, content) for name, content in files.items()]
        prepare(
            write(tmp_path / "in.jsonl", jsonl([*texts, CLEAN])),
            tmp_path / "out",
            decontaminate=paths,
            set={f"decontaminate.{key}": value for key, value in settings.items()},
            overwrite=True,
        )
        kept = texts_in(tmp_path / "out")
        assert kept[-1] == CLEAN
        return [text for text in texts if text not in kept]

    return run


def length_of(words):
    return sum(map(share_of, words))


def runs_to_match(strings, words, min_words, min_distinct):
    parts = [words_of(text) for text in strings]
    longest = max(parts, key=length_of)
    passages = [[word for part in parts for word in part], longest]
    for other in parts:
        if other is not longest:
            passages += [longest + other, other + longest]
    for passage in passages:
        runs = [run for _, run in shingles_of(passage, words)]
        if min_words <= length_of(passage) < words:
            runs = [tuple(passage)]
        plain = set("0" + string.ascii_lowercase)
        yield from (run for run in runs if len(set(run) - plain) >= min_distinct)


def first_match(text, files_by_run):
    words, sizes = words_of(text), {len(run) for run in files_by_run}
    for end in range(1, len(words) + 1):
        runs = (tuple(words[end - size : end]) for size in sizes if size <= end)
        if files := [files_by_run[run] for run in runs if run in files_by_run]:
            return min(files)
    return None


@pytest.mark.filterwarnings("ignore:.*can't be matched")
@pytest.mark.parametrize(
    ("words", "min_words", "min_distinct", "units"),
    [
        (12, 8, 4, ["mill ", "Wheel, ", "race ", "stone\n", "sack ", "12 ", "3.5 ", "x "]),
        (7, 5, 3, ["mill ", "wheel ", "race ", "stone ", "sack ", "flour ", "é ", "7 "]),
        (6, 4, 2, [*"水車小屋のがカกขน", "น้ำ", "mill ", "\u3002"]),
    ],
)
def test_drops_what_the_oracle_drops(tmp_path, words, min_words, min_distinct, units):
    rng = random.Random(words)

    def phrase(most):
        return "".join(rng.choices(units, k=rng.randrange(1, most)))

    files = [[[phrase(20) for _ in range(rng.randint(1, 4))] for _ in range(30)] for _ in range(3)]
    files[2] += files[1][:5]
    files_by_run = {}
    for number, items in enumerate(files):
        write(tmp_path / f"evals/{number}.jsonl", lines({"q": q, "a": rest} for q, *rest in items))
        for item in items:
            for run in runs_to_match(item, words, min_words, min_distinct):
                files_by_run.setdefault(run, number)

    def quotation():
        item = rng.choice(rng.choice(files))
        quoted = "".join(rng.sample(item, min(len(item), 2)))
        return quoted[rng.choice([0, rng.randrange(len(quoted))]) :][: rng.randrange(10, 120)]

    # Some quotations fall where a long text is cut for hashing.
    paddings = ["", "", "", "", "-" * 4050]
    texts = [f"{rng.choice(paddings)} {phrase(5)}{quotation()} {quotation()}" for _ in range(500)]
    matches = [first_match(text, files_by_run) for text in texts]
    assert 50 < matches.count(None) < 450

    rules = {"words": words, "min_words": min_words, "min_distinct": min_distinct}
    prepare(
        write(tmp_path / "in.jsonl", jsonl(texts)),
        tmp_path / "out",
        decontaminate=tmp_path / "evals",
        set=None if words == 12 else {f"decontaminate.{key}": n for key, n in rules.items()},
    )
    assert texts_in(tmp_path / "out") == [
        text for text, match in zip(texts, matches, strict=True) if match is None
    ]
    assert manifest_of(tmp_path / "out")["dropped"] == Counter(
        f"decontaminate:{match}.jsonl" for match in matches if match is not None
    )


ROWS = [[record["question"], *record["choices"][:2], "A"] for record in RECORDS]
FILES = {
    "test.jsonl": lines(RECORDS),
    "test.jsonl.gz": gzip.compress(lines(RECORDS)),
    "test.jsonl.zst": zstandard.compress(lines(RECORDS)),
    "utf16.jsonl": lines(RECORDS).decode().encode("utf-16"),
    "no-extension": lines(RECORDS),
    "nan.jsonl": lines(record | {"score": float("nan")} for record in RECORDS),
    "array.json": json.dumps(RECORDS, indent=1).encode(),
    "wrapped.json": json.dumps({"examples": RECORDS * 16}, indent=1).encode(),
    "by-id.json": json.dumps(dict(enumerate(RECORDS * 16)), indent=1).encode(),
    "test.parquet": parquet(RECORDS),
    "file.arrow": arrow(RECORDS, pa.ipc.new_file),
    "stream.arrow": arrow(RECORDS, pa.ipc.new_stream),
    "equal-cells.csv": table([[QUESTION, "A", "", "A", ""], ["x", "y", "", SHORT, ""]]),
    "header.csv": table([["question", "first", "second", "answer"], *ROWS]),
    "headless.csv": table(ROWS),
    "test.tsv": table([["question", "first", "second", "answer"], *ROWS], "\t"),
    "test.txt": f"{QUESTION}\n\n{SHORT}\r\n".encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_evaluation_files_may_have_any_format(dropped, name):
    texts = [f"Quiz 3. {QUESTION.upper()} Think!", f"I wonder: {SHORT}?"]
    assert dropped(texts, {name: FILES[name]}) == texts


PAGES = {
    "test.html": html(f"{QUESTION}</p><p>{OTHER}").encode(),
    "test.pdf": pdf(textwrap.wrap(QUESTION, 45), [OTHER]),
    "test.warc": response(html(QUESTION).encode())
    + record("request", b"GET / HTTP/1.1\r\n\r\n")
    + response(html(OTHER).encode()),
    "test.wet": b"".join(record("conversion", q.encode(), "text/plain") for q in (QUESTION, OTHER)),
}


@pytest.mark.parametrize("name", PAGES)
def test_evaluation_files_may_be_pages(dropped, name):
    assert dropped([QUESTION, OTHER, SHORT], {name: PAGES[name]}) == [QUESTION, OTHER]


def test_the_ids_of_items_are_no_part_of_a_fields_path(dropped):
    files = {"test.json": FILES["by-id.json"]}
    assert dropped([QUESTION, SHORT], files, fields="question") == [QUESTION, SHORT]


def test_the_question_is_matched_with_any_choice_on_either_side(dropped):
    end, start = " ".join(QUESTION.split()[-8:]), " ".join(QUESTION.split()[:9])
    hits = [f"{end} The great spur wheel.", f"The sack hoist. {start}"]
    misses = [end, f"{end} The sack hoist.", f"{end} The lesser spur wheel.", SHORT[4:]]
    assert dropped(hits + misses, {"test.jsonl": lines(RECORDS)}) == hits


def test_a_large_file_is_read_to_its_end(dropped):
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=5)) for _ in range(5000)]
    texts = [" ".join(rng.choices(words, k=25)) for _ in range(10_000)]
    records = [{"q": text} for text in texts]
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), sink)
    for name, content in {"a.jsonl": lines(records), "a.parquet": sink.getvalue()}.items():
        assert dropped(texts[::101], {name: content}) == texts[::101]


@pytest.mark.parametrize("spell", [lines, parquet])
def test_fields_can_be_picked(dropped, spell):
    files = {"test": spell([{"notes": OTHER, "turns": [{"role": "user", "content": QUESTION}]}])}
    assert dropped([QUESTION, OTHER], files) == [QUESTION, OTHER]
    assert dropped([QUESTION, OTHER], files, fields="turns.content") == [QUESTION]
    assert dropped([QUESTION, OTHER], files, fields="turns+notes") == [QUESTION, OTHER]
    with pytest.raises(tokenmill.Error, match=r'field "note" \(found: notes, turns.content, t'):
        dropped([], files, fields="turns+note")
    with pytest.raises(tokenmill.Error, match=r"test: no record has a string in any of"):
        dropped([], files, fields="question")


def test_a_binary_column_is_left_out_with_a_warning(dropped):
    content = parquet([{"image": {"bytes": b"\x89PNG"}, "question": QUESTION}])
    with pytest.warns(UserWarning, match='column "image" holds binary data'):
        assert dropped([QUESTION], {"test.parquet": content}) == [QUESTION]


def test_items_that_cannot_be_matched_are_counted(dropped):
    texts = ["what is a millrace", "1 2 3 4 5 6 7 8 9 10 11 12 13", "(a) 1 (b) 2 (c) 3 (d) 4 or so"]
    files = {"test.jsonl": lines([*({"q": text} for text in [*texts, QUESTION]), {"n": 1}])}
    with pytest.warns(UserWarning, match=r"test\.jsonl: 4 of its 5 items can't be matched"):
        assert dropped(texts, files) == []
    with pytest.warns(UserWarning, match="2 of its 5 items"):
        assert dropped(texts, files, min_words=4) == [texts[0], texts[2]]
    with pytest.warns(UserWarning, match="1 of its 5 items"):
        assert dropped(texts, files, min_words=4, min_distinct=0) == texts


def test_invalid_utf8_gets_a_warning(dropped):
    content = lines([{"q": QUESTION}] * 50) + f'{{"q": "{OTHER} é'.encode() + b'\xff"}\n'
    with pytest.warns(UserWarning, match="invalid UTF-8"):
        assert dropped([OTHER], {"test.jsonl": content}) == [OTHER]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b"", "it holds no record"),
        ("a.txt", b"\n \n", "it holds no record"),
        ("a.json", b"[]", "it holds no record"),
        ("a.csv", b"question,answer\n", "it holds no record"),
        ("a.parquet", parquet([]), "it holds no record"),
        ("a.jsonl", lines([{"q": "too short"}]), "1 of its 1 items can't be matched"),
        ("a.jsonl", lines(RECORDS * 5000) + b'{"q": "cut\n', "line 10001: invalid JSON"),
        ("a.csv", table([["q", "a"], [QUESTION, "b"], [OTHER]]), "line 3: the header has 2"),
        ("a.jsonl", b'"only a string"\n', ".*That flag is only for the inputs"),
        ("a.jsonl.gz", gzip.compress(lines(RECORDS))[:-20], ".*(truncated|cut short|ends)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_evaluation_file_stops_the_run(dropped, tmp_path, name, content, message):
    with pytest.raises(tokenmill.Error, match=f"^--decontaminate: .*{name}: {message}"):
        dropped([], {"good.jsonl": lines(RECORDS), name: content})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--decontaminate", "missing.jsonl"], 1, "missing.jsonl: cannot read it"),
        (["--decontaminate", "*.parquet"], 1, "no file matches this pattern"),
        (["--decontaminate", "-"], 2, "not URLs or standard input"),
        (["--decontaminate", "file:///evals"], 2, "not URLs or standard input"),
        (["--decontaminate", "in.jsonl", "--set", "decontaminate.min_words=13"], 2, "from 1 to 12"),
    ],
)
def test_bad_options(tmp_path, options, status, message):
    write(tmp_path / "in.jsonl", jsonl([CLEAN]))
    result = cli("prepare", "in.jsonl", "-o", "out", "--tokenizer", "none", *options, cwd=tmp_path)
    assert result.returncode == status
    assert message in result.stderr


def test_files_of_one_name_stay_apart_wherever_they_are(tmp_path):
    path = write(tmp_path / "in.jsonl", jsonl([QUESTION, CLEAN, OTHER, SHORT]))
    for home in "here", "there":
        write(tmp_path / home / "mmlu/test.jsonl", lines(RECORDS))
        write(tmp_path / home / "gsm8k/test.jsonl", lines([{"question": OTHER}]))
    prepare(path, tmp_path / "a", decontaminate=tmp_path / "here", workers=1)
    prepare(path, tmp_path / "b", decontaminate=tmp_path / "there/*/test.jsonl", workers=3)
    assert manifest_of(tmp_path / "a")["dropped"] == {
        "decontaminate:gsm8k/test.jsonl": 1,
        "decontaminate:mmlu/test.jsonl": 2,
    }
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b")

    write(tmp_path / "here/gsm8k/test.jsonl", lines([{"question": OTHER + " Or fifty?"}]))
    with pytest.raises(tokenmill.Error, match="decontaminate"):
        prepare(path, tmp_path / "a", decontaminate=tmp_path / "here")
