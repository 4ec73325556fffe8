"""Standard input, and Python objects as inputs."""

import gzip
import itertools
import json
import re
import signal
import sqlite3
import subprocess
import threading
import time

import pyarrow as pa
import pytest
from prepared import (
    COMMAND,
    jsonl,
    manifest_of,
    origins_in,
    prepare,
    random_texts,
    rejects_in,
    texts_in,
    write,
)

import tokenmill

TEXTS = random_texts(1500)


def from_stdin(out):
    return [*COMMAND, "prepare", "-", "-o", out, "--tokenizer", "bytes"]


@pytest.mark.parametrize(
    "content",
    [
        jsonl(TEXTS),
        gzip.compress(jsonl(TEXTS)),
        json.dumps([{"text": text} for text in TEXTS]).encode("utf-16"),
    ],
    ids=["plain", "gzip", "array in UTF-16"],
)
def test_standard_input(content, out):
    subprocess.run(from_stdin(out), input=content, check=True)
    assert texts_in(out) == TEXTS
    assert origins_in(out)[0].file == "<stdin>"
    again = subprocess.run(from_stdin(out), input=content, capture_output=True, check=False)
    assert again.returncode == 1
    assert b"can't be resumed" in again.stderr


@pytest.mark.parametrize("count", [1, len(TEXTS)])
def test_ctrl_c_ends_a_wait_for_standard_input(count, out):
    with subprocess.Popen(from_stdin(out), stdin=subprocess.PIPE) as process:
        process.stdin.write(b"\n" * (2 << 20) if count == 1 else jsonl(TEXTS) * 4)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130
    assert not (out / "manifest.json").exists()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("runner", ["threads", "single"])
@pytest.mark.parametrize("kind", [list, tuple, iter, lambda texts: ({"text": t} for t in texts)])
def test_iterables(kind, runner, out):
    prepare(kind(TEXTS), out, runner=runner)
    assert texts_in(out) == TEXTS
    assert origins_in(out)[-1].line == len(TEXTS)


def test_dicts_fare_as_records_do(out):
    rows = [
        {"id": 1, "Doc": {"body": "a\ud800"}, "image": object()},
        {"id": 2, "doc": {"body": None}},
        {"other": "words"},
        {"doc": {"body": b"\xc3\xa9"}},
    ]
    with pytest.warns(UserWarning) as caught:
        report = prepare(rows, out, text_field="doc.body", id_field="id")
    assert {warning.filename for warning in caught} == {prepare.__code__.co_filename}
    assert (texts_in(out), report["repaired"]) == (["a\ufffd", "é"], 1)
    assert [origin.id for origin in origins_in(out)] == ["1", None]
    assert [reject["line"] for reject in rejects_in(out)] == [2, 3]
    with pytest.raises(tokenmill.Error, match=r"<list>: .*--text-field body"):
        prepare([{"body": "a"}], out, overwrite=True)
    with pytest.raises(tokenmill.Error, match=r"<list>: item 2 .* object"):
        prepare([{"text": "a"}, {"text": object()}], out, overwrite=True)


def test_an_iterable_stays_on_its_thread(out):
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    database.execute("create table docs (text)")
    database.executemany("insert into docs values (?)", zip(TEXTS))
    prepare(database.execute("select text from docs"), out, workers=3)
    assert texts_in(out) == TEXTS


@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize("error", [KeyError("mine"), tokenmill.Error("mine"), KeyboardInterrupt()])
def test_its_exceptions_reach_the_caller(error, as_table, out):
    def items():
        for _ in range(3):
            assert threading.current_thread() is thread
            yield from [pa.record_batch({"text": TEXTS})] if as_table else TEXTS
        raise error

    thread, given = threading.current_thread(), items()
    if as_table:
        given = pa.RecordBatchReader.from_batches(pa.schema({"text": pa.string()}), given)
    with pytest.raises(type(error)) as raised:
        prepare(given, out)
    assert raised.value is error
    assert not (out / "manifest.json").exists()
    prepare(TEXTS, out, overwrite=True)  # The folder is no longer locked.


def test_a_generator_may_reuse_its_dict(out):
    def rows():
        row = {}
        for row["text"] in TEXTS:
            yield row

    prepare(rows(), out)
    assert texts_in(out) == TEXTS


def test_a_limit_ends_an_endless_iterable_and_a_rerun_is_refused(out):
    numbers = itertools.count()
    prepare((f"Number {n}." for n in numbers), out, max_rows=3)
    assert texts_in(out) == ["Number 0.", "Number 1.", "Number 2."]
    time.sleep(0.05)
    before = next(numbers)
    with pytest.raises(tokenmill.Error, match="<generator> can be read only once"):
        prepare((f"Number {n}." for n in numbers), out, max_rows=3)
    assert next(numbers) == before + 101  # Some were looked at, to see if they are paths.


@pytest.mark.parametrize(
    "paths",
    [
        ["mistyped"],
        ["a.jsonl", "b.jsonl"],
        ["my data/part 1.jsonl"],
        ["my data", "a.jsonl"],
        ["data/*"],
        ["/no/such folder"],
        ["a.jsonl\n"],
        ["a.jsonl", "Acme Inc."],
        [" ".join(["a.jsonl"] * 1000)],
    ],
    ids=str,
)
def test_a_mistyped_path_is_no_document(paths, out, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(tokenmill.Error, match=re.escape(paths[0].strip()[:50])):
        prepare(paths, out)


def test_a_listing_that_was_not_split_is_no_document(out):
    with pytest.raises(tokenmill.Error, match="cannot read it"):
        prepare(["a.jsonl\nb.jsonl\n"], out)


@pytest.mark.parametrize("kind", [list, iter])
@pytest.mark.parametrize(
    "texts",
    [
        ["my data"],
        ["my data/part-??"],
        ["my data/.."],
        ["my data/" * 40],
        ["See a file.", "Or two.", "https://user:secret@host/a?secret"],
    ],
    ids=lambda texts: texts[0][:16],
)
def test_doubtful_documents_get_a_warning(texts, kind, out):
    with pytest.warns(UserWarning, match="taken as documents") as caught:
        prepare(kind(texts), out)
    assert texts_in(out) == texts
    assert ["secret" in str(warning.message) for warning in caught] == [False]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "texts", [["A mill.", "a", ""], ["水车转。"], ["either/or\nboth"]], ids=str
)
def test_prose_gets_none(texts, out):
    prepare(texts, out)
    assert texts_in(out) == [*filter(None, texts)]


def test_an_iterator_of_paths(tmp_path, out):
    path = write(tmp_path / "a.jsonl", jsonl(["a"]))
    for paths in (tmp_path.glob("*.jsonl"), iter([str(path)])):
        prepare(paths, out, overwrite=True)
        assert texts_in(out) == ["a"]
    for paths in (iter(["mistyped.jsonl"]), iter(["mistyped", str(path)]), [b"mistyped.jsonl"]):
        with pytest.raises(tokenmill.Error, match=r"mistyped.*cannot read it"):
            prepare(paths, out)
    with pytest.warns(UserWarning, match="taken as documents"):
        prepare(iter(["mistyped"]), out, overwrite=True)


@pytest.mark.parametrize(
    "given",
    [
        {"text": ["a"]},
        {"a b."},
        [("a", "b")],
        [pa.table({"text": ["a"]})],
        ["a.csv", {"text": "a"}],
        [],
        None,
    ],
    ids=type,
)
def test_what_would_be_misread_is_refused(given, out):
    with pytest.raises(tokenmill.UsageError):
        prepare(given, out)


def test_arrow_tables(out):
    import pandas as pd

    table = pa.concat_tables([pa.table({"n": range(1500), "text": TEXTS})] * 2).slice(5, 2000)
    texts = table["text"].to_pylist()
    batch = table.combine_chunks().to_batches()[0]
    for given in (table, table.to_reader(7), batch, table["text"], pd.DataFrame({"text": texts})):
        prepare(given, out, overwrite=True)
        assert texts_in(out) == texts
    with pytest.raises(tokenmill.Error, match='<Table>: no column "body"'):
        prepare(table, out, text_field="body", overwrite=True)
    assert manifest_of(out)["documents"] == 2000


def test_a_frame_with_mixed_columns_fares_as_its_rows(out):
    import pandas as pd

    columns = {"text": ["a", 3, None, "b"], "other": [1, "x", object(), None]}
    with pytest.warns(UserWarning, match="2 bad records"):
        prepare(pd.DataFrame(columns, pd.Index([*"klmn"], name="id")), out, id_field="id")
    assert texts_in(out) == ["a", "b"]
    assert [origin.id for origin in origins_in(out)] == ["k", "n"]


def test_datasets(out):
    import datasets

    data = datasets.Dataset.from_dict({"text": TEXTS, "meta": [{"n": i} for i in range(1500)]})
    picked = data.shuffle(seed=0).select(range(100, 700))
    shouted = data.with_transform(lambda rows: {"text": [text.upper() for text in rows["text"]]})
    for given in (data, picked, shouted, picked.to_iterable_dataset()):
        prepare(given, out, overwrite=True)
        assert texts_in(out) == [row["text"] for row in given]
    prepare(picked.with_format("numpy"), out, id_field="meta.n", overwrite=True)
    assert [origin.id for origin in origins_in(out)] == [str(row["meta"]["n"]) for row in picked]
