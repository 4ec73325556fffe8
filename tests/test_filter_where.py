"""--where"""

import json
import operator
import random

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from filter_verdicts import Dropped, verdicts_of
from prepared import cli, prepare, snapshot, write

import tokenmill

MISSING = object()
FAILS, ABSENT, NO_NUMBER = "fails", "missing_field:meta.x", "not_a_number:meta.x"
CASES = [
    (">= 3", {3: None, 2.5: FAILS, "3.5": None, "n/a": NO_NUMBER, None: ABSENT, MISSING: ABSENT}),
    ("==1e3", {1000: None, "1000.0": None, 1001: FAILS, "many": FAILS}),
    ("=9007199254740993", {9007199254740993: None, 9007199254740992: FAILS}),
    ("='007'", {"007": None, 7: FAILS}),
    ("!=en", {"de": None, "EN": None, "en": FAILS, MISSING: ABSENT}),
    ("=Wikipedia (en)", {"Wikipedia (en)": None, "Wikipedia": FAILS}),
    ('="a=\\é"', {"a=\\é": None, "a": FAILS}),
    ('=""', {"": None, " ": FAILS}),
    ("<2020-02", {"2020-01-31": None, "2020-02-01": FAILS}),
    ("=true", {True: None, "TRUE": None, False: FAILS}),
    ("!=True", {True: FAILS, "true": FAILS, False: None}),
    (">1K", {5: FAILS, "2K": None}),
    ("=null", {None: None, MISSING: None, "null": FAILS, 0: FAILS}),
    ("!=null", {0: None, None: FAILS, MISSING: FAILS}),
    (" in en, 'a,b', 3", {"en": None, "a,b": None, 3.0: None, "a": FAILS, MISSING: ABSENT}),
    (" not in (en,de)", {"fr": None, "de": FAILS}),
    (" in en,null", {MISSING: None, "en": None, "de": FAILS}),
    (r"~\.edu(/|$)", {"a.edu/b": None, "a.education": FAILS}),
    ("!~^a=", {"ba=": None, "a=b": FAILS}),
    ("=b", {("a", "b"): None, ("a",): FAILS, (): FAILS}),
    ("!=b", {("a",): None, ("a", "b"): FAILS}),
]


def write_rows(path, rows):
    return write(path, "".join(json.dumps(row) + "\n" for row in rows).encode())


@pytest.mark.parametrize(("test", "outcomes"), CASES, ids=[test for test, _ in CASES])
@pytest.mark.filterwarnings("ignore:.*having no field")
def test_conditions(test, outcomes, tmp_path):
    rows = [{"text": "t", "meta": {} if x is MISSING else {"x": x}} for x in outcomes]
    condition = "meta.x" + test
    wanted = [
        "t" if outcome is None else Dropped(f"where:{condition}" if outcome == FAILS else outcome)
        for outcome in outcomes.values()
    ]
    path = write_rows(tmp_path / "in.jsonl", rows)
    assert verdicts_of(path, tmp_path / "out", where=condition) == wanted


@pytest.mark.parametrize("kind", ["jsonl", "parquet", "csv"])
def test_comparisons_agree_with_pythons_in_every_format(kind, tmp_path):
    rng = random.Random(0)
    rows = [
        {"n": rng.randrange(-5, 6) / 10, "text": f"t{i}", "s": rng.choice("abc")}
        for i in range(200)
    ]
    path = tmp_path / f"in.{kind}"
    if kind == "jsonl":
        write_rows(path, rows)
    else:
        (pq.write_table if kind == "parquet" else pa.csv.write_csv)(
            pa.Table.from_pylist(rows), path
        )
    signs = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
    for sign, name in signs.items():
        holds, out = getattr(operator, name), tmp_path / name
        prepare([path], out, where=[f"n{sign}-0.1", f"s {sign} b"])
        wanted = [row["text"] for row in rows if holds(row["n"], -0.1) and holds(row["s"], "b")]
        assert [bytes(ids[:-1].tolist()).decode() for ids in tokenmill.Dataset(out)] == wanted


@pytest.mark.parametrize("source", ["jsonl", "parquet"])
@pytest.mark.parametrize("shuffle", [None, 1])
@pytest.mark.parametrize(
    "shards", [{}, {"format": "jsonl"}, {"format": "parquet", "keep_fields": "id"}]
)
def test_fields_that_are_only_tested_stay_out_of_the_shards(source, shuffle, shards, tmp_path):
    rows = [{"id": i, "text": f"t{i}", "meta": {"x": 1}, "url": "http://a.b"} for i in range(50)]
    path = tmp_path / f"in.{source}"
    write_rows(path, rows) if source == "jsonl" else pq.write_table(
        pa.Table.from_pylist(rows), path
    )
    tests = {"where": "meta.x=1", "block_urls": [write(tmp_path / "urls.txt", b"c.d")]}
    prepare([path], tmp_path / "plain", shuffle=shuffle, **shards)
    prepare([path], tmp_path / "tested", shuffle=shuffle, **shards, **tests)
    assert snapshot(tmp_path / "tested/train") == snapshot(tmp_path / "plain/train") != {}


def test_a_misspelled_field_fails_the_run_and_is_named(tmp_path):
    path = write_rows(tmp_path / "in.jsonl", [{"text": "t", "score": 4}])
    result = cli(
        "prepare", path, "-o", tmp_path / "out", "--tokenizer", "none", "--where", "scroe!=3"
    )
    assert result.returncode == 1
    assert "missing_field:scroe" in result.stderr


@pytest.mark.parametrize(
    "condition",
    [
        "a!=en,de",
        "a>3,5",
        "score",
        ">3",
        "a=",
        "a=>3",
        "a>1 and b<2",
        "a='b",
        "a='b' c",
        "a<null",
        "a in b,",
        "a~(",
    ],
)
def test_a_condition_that_makes_no_sense_is_refused(condition, tmp_path):
    path = write_rows(tmp_path / "in.jsonl", [{"text": "t"}])
    with pytest.raises(tokenmill.UsageError, match="--where '"):
        prepare([path], tmp_path / "out", where=condition)
