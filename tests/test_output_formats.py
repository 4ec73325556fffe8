"""Each format of shards, read by someone else's reader, and the fields that they keep."""

import json
import os
import random
import signal
import subprocess
import sys
import time
import warnings

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tokenizers
from outside_readers import FORMATS, RECORD_FORMATS, lines_in, rows_in, tables_in
from prepared import COMMAND, cli, jsonl, manifest_of, prepare, random_texts, snapshot, write

import tokenmill

pytestmark = pytest.mark.filterwarnings("ignore")

TEXTS = random_texts(600)
RECORDS = [
    {"id": i, "text": text, "meta": {"set": ["Wiki (en)", "code"][i % 2], "score": i / 8}}
    for i, text in enumerate(TEXTS)
]


def records_file(path, records):
    return write(path, "".join(json.dumps(record) + "\n" for record in records).encode())


def with_other_fields(row):
    """A typed row as the record that it stands for. Its columns can't tell missing from null."""
    return without_nulls(row | json.loads(row.pop("other_fields") or "{}"))


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


@pytest.fixture
def corpus(tmp_path):
    return records_file(tmp_path / "in.jsonl", RECORDS)


@pytest.mark.parametrize("top_id", [65_535, 70_000])
@pytest.mark.parametrize("format", FORMATS[1:])
def test_the_ids_are_those_of_tokenizers(format, top_id, corpus, tmp_path):
    vocab = {"?": 0, "mill": 127, "Wheel": 128, "1234": 20_000, "</s>": top_id}
    reference = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocab, unk_token="?"))
    reference.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    reference.save(str(tmp_path / "tokenizer.json"))
    out = tmp_path / "out"
    report = prepare(corpus, out, tokenizer=tmp_path, eos="</s>", format=format, shard_size="100K")
    expected = [[*encoding.ids, top_id] for encoding in reference.encode_batch(TEXTS)]
    assert report["shards"] > 1
    assert rows_in(out) == [{"input_ids": ids} for ids in expected]
    assert tokenmill.verify(out)["damaged"] == []
    if format == "llmc":
        assert [ids.tolist() for ids in tokenmill.Dataset(out)] == expected
    else:
        with pytest.raises(tokenmill.Error, match="tokenmill convert"):
            tokenmill.Dataset(out)


@pytest.mark.parametrize("format", ["parquet", "arrow", "jsonl"])
def test_datasets_opens_the_folder(format, corpus, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    out = tmp_path / "out"
    options = {"val_fraction": 0.2, "domain_field": "meta.set", "id_field": "id"}
    prepare(corpus, out, format=format, keep_fields="id,meta", shard_size="300K", **options)
    splits = datasets.load_dataset(str(out), cache_dir=tmp_path / "cache")
    counts = manifest_of(out)["splits"]
    assert splits.num_rows == {
        "train": counts["train"]["documents"],
        "validation": counts["val"]["documents"],
    }
    tokenizer = tokenmill.Tokenizer.load("bytes")
    rows = sorted((row for split in splits.values() for row in split), key=lambda row: row["id"])
    assert [
        {"id": row["id"], "text": tokenizer.decode(row["input_ids"]), "meta": row["meta"]}
        for row in rows
    ] == RECORDS


@pytest.mark.parametrize("format", FORMATS[1:])
def test_neither_workers_nor_kills_change_the_bytes(format, corpus, tmp_path):
    options = {"format": format, "shard_size": "60K", "domain_field": "meta.set"}
    options |= {} if format == "llmc" else {"keep_fields": "id,meta"}
    prepare(corpus, tmp_path / "single", runner="single", **options)
    expected = snapshot(tmp_path / "single")
    prepare(corpus, tmp_path / "many", workers=5, **options)
    assert snapshot(tmp_path / "many") == expected

    out = tmp_path / "killed"
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    with subprocess.Popen(
        [*COMMAND, "prepare", corpus, "-o", out, "--tokenizer=bytes", *flags]
    ) as run:
        while run.poll() is None and len(list(out.glob("train/*/*.origins"))) < 6:
            time.sleep(0.0005)
        run.kill()
        assert run.wait() in (0, -signal.SIGKILL)
    assert prepare(corpus, out, **options)["kept_shards"] > 0
    assert snapshot(out) == expected


def test_row_groups_are_cut_by_content_alone(tmp_path):
    """With 12 domains, the rows that wait are too many for memory; with one, they are not."""
    records = [{"text": f"{i} " + "x" * 20_000, "set": i % 12} for i in range(1500)]
    options = {"format": "parquet", "domain_field": "set"}
    prepare(records_file(tmp_path / "all", records), tmp_path / "mixed", **options)
    prepare(records_file(tmp_path / "one", records[::12]), tmp_path / "alone", **options)
    mixed, alone = (tmp_path / f"{out}/train/0/000000-000000.parquet" for out in ("mixed", "alone"))
    assert pq.ParquetFile(mixed).num_row_groups == 2
    assert mixed.read_bytes() == alone.read_bytes()


def test_text_and_fields_are_untouched(tmp_path):
    lines = [
        rb'{"n": 123456789012345678901234567890, "text": "caf\u00e9 \/", "x": 1.0, "y": NaN}',
        rb'{ "Text":"a","e":1E+2,"lone":"\ud800","deep":[{"text":null}],"\u0061":-0 }',
    ]
    prepare(write(tmp_path / "in", b"\r\n".join(lines)), tmp_path / "out", tokenizer="none")
    assert lines_in(tmp_path / "out") == lines
    assert tokenmill.verify(tmp_path / "out") == {
        "shards": 1,
        "documents": 2,
        "tokens": 0,
        "damaged": [],
    }
    with pytest.raises(tokenmill.Error, match="holds text"):
        tokenmill.Dataset(tmp_path / "out")


def test_a_changed_text_is_written_at_its_place(tmp_path):
    path = write(tmp_path / "in", b'[{"a": 1,\n "doc": {\n  "body": "x\\ud800",\n  "b": 2}}]')
    for name, keep, line in [
        ("all", None, '{"a": 1,"doc": {"body": "x\ufffd","b": 2}}'),
        ("some", "a,doc.b", '{"doc.body":"x\ufffd","a":1,"doc.b":2}'),
        ("parent", "doc", '{"doc":{"body": "x\ufffd","b": 2}}'),
    ]:
        prepare(path, tmp_path / name, tokenizer="none", text_field="doc.body", keep_fields=keep)
        assert lines_in(tmp_path / name) == [line.encode()]


def test_columns_have_the_types_of_the_first_records(tmp_path):
    first = {"text": "a", "n": 1, "x": 1, "ok": True, "tags": [], "late": None, "mixed": 1}
    second = {"text": "b", "x": 0.5, "tags": ["t"], "meta": {"k": 2}, "mixed": "1"}
    path = records_file(tmp_path / "in", [first, second])
    prepare(path, tmp_path / "out", tokenizer="none", format="arrow")
    (table,) = tables_in(tmp_path / "out")
    assert dict(zip(table.schema.names, table.schema.types, strict=True)) == {
        **dict.fromkeys(["text", "late", "mixed", "other_fields"], pa.string()),
        "n": pa.int64(),
        "x": pa.float64(),
        "ok": pa.bool_(),
        "tags": pa.list_(pa.string()),
        "meta": pa.struct({"k": pa.int64()}),
    }
    assert table["mixed"].to_pylist() == ["1", '"1"']
    assert table["other_fields"].null_count == 2


def random_value(rng, depth=0):
    scalars = [None, True, 0, -7, 2**63, 2**53 + 1, 0.1, 1e300, 1 / 3, "", "1", "é\n", "\ud800"]
    kind = rng.randrange(4 if depth < 3 else 2)
    if kind == 2:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    if kind == 3:
        return {key: random_value(rng, depth + 1) for key in rng.sample("abc", rng.randrange(3))}
    return rng.choice(scalars)


@pytest.mark.parametrize("format", RECORD_FORMATS)
def test_nothing_is_lost_when_fields_change(format, tmp_path):
    rng = random.Random(0)
    steady = {"s": "x", "i": 1, "f": 0.5, "b": False, "l": [1, 2], "o": {"a": "x"}, "null": None}
    steady |= {"mixed": {"a": [1, "1"]}}
    names = [*steady, "new", "other_fields", "input_ids", "a\0b"]
    records = [{"text": "t"} | steady] * 1000 + [
        {"text": "t"} | {name: random_value(rng) for name in rng.sample(names, rng.randrange(9))}
        for _ in range(2000)
    ]
    out = tmp_path / "out"
    path = records_file(tmp_path / "in", records)
    assert prepare(path, out, tokenizer="none", format=format, shard_size="50K")["shards"] > 3
    expected = without_nulls(records)
    if format in ("parquet", "arrow"):
        assert len({table.schema for table in tables_in(out)}) == 1
        rows = zip(map(with_other_fields, rows_in(out)), expected, strict=True)
        assert all(row | {"mixed": 0} == record | {"mixed": 0} for row, record in rows)
    tokenmill.convert(out, tmp_path / "back", format="jsonl")
    assert without_nulls(rows_in(tmp_path / "back")) == expected


def test_tfrecord_features(tmp_path):
    record = {"text": "é", "n": -2, "x": 0.25, "y": 1 / 3, "ok": True, "l": [1, 2], "o": {"k": 1}}
    out = tmp_path / "out"
    prepare(records_file(tmp_path / "in", [record]), out, format="tfrecord", keep_fields=[*record])
    (row,) = rows_in(out)
    assert len(row.pop("input_ids")) == 3
    assert json.loads(*row.pop("other_fields")) == {"y": 1 / 3, "ok": True, "o": {"k": 1}}
    assert row.pop("y") == pytest.approx([1 / 3])
    assert row == {"text": ["é".encode()], "n": [-2], "x": [0.25], "ok": [1], "l": [1, 2]}


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"format": "mds"}, "takes one of megatron, parquet"),
        ({"keep_fields": "id"}, "megatron shards hold only tokens.*--format parquet"),
        ({"keep_fields": "id", "format": "llmc"}, "llmc shards hold only tokens"),
        ({"tokenizer": "none", "format": "megatron"}, "--tokenizer none"),
        ({"format": "llmc", "shard_size": "4G"}, "--shard-size under 4G"),
        ({"format": "jsonl", "keep_fields": "id,"}, "commas"),
        ({"format": "jsonl", "keep_fields": "input_ids"}, "leave that out"),
        ({"format": "jsonl", "keep_fields": "id,meta.sett"}, 'no record has the field "meta.sett"'),
    ],
)
def test_what_cannot_be_written_is_refused(options, why, corpus, tmp_path):
    with pytest.raises(tokenmill.Error, match=why):
        prepare(corpus, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("shuffle", [None, 1])
@pytest.mark.parametrize("format", ["jsonl", "parquet", "tfrecord"])
def test_a_misspelled_kept_field_is_warned_of(format, shuffle, tmp_path):
    rows = [{"text": "a", "url": "b"}] * 1500 + [{"text": "a", "late": None}]
    path = write(tmp_path / "in", "".join(json.dumps(row) + "\n" for row in rows).encode())

    def warnings_of(source, fields):
        options = {"format": format, "shuffle": shuffle, "overwrite": True}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            prepare(source, tmp_path / "out", keep_fields=fields, **options)
        return [str(warning.message).partition(";")[0] for warning in caught]

    assert warnings_of(path, "url") == []
    assert warnings_of(path, "url,ulr") == ['none of the first records has the field "ulr"']
    assert warnings_of(iter(rows), "url,late") == []
    assert warnings_of(iter(rows), "url,ulr") == ['no document had the field "ulr"']


def test_jsonl_and_tfrecord_need_no_pyarrow(tmp_path):
    path = write(tmp_path / "in", jsonl(["a"]))
    script = (
        "import sys, tokenmill\n"
        "for f in ('jsonl', 'tfrecord'):\n"
        "    tokenmill.prepare(sys.argv[1], f, tokenizer='none', format=f)\n"
        "assert 'pyarrow' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True, cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["in", "jsonl", "tfrecord"]


@pytest.mark.parametrize(
    ("format", "tokenizer"),
    [*((format, "bytes") for format in FORMATS), ("jsonl", "none"), ("parquet", "none")],
)
def test_inspect_shows_splits_and_domains(format, tokenizer, corpus, tmp_path):
    out = tmp_path / "out"
    flags = ["--format", format, "--tokenizer", tokenizer, "--shard-size=200K", "--id-field=id"]
    made = cli(
        "prepare", corpus, "-o", out, *flags, "--val-fraction=0.3", "--domain-field=meta.set"
    )
    held_out = manifest_of(out)["splits"]["val"]["documents"]
    for text in (made.stdout, cli("inspect", out).stdout):
        assert f"{format} shards" in text
        assert f"val        {held_out} documents" in text
        assert "Wiki (en): 300 documents" in text
    result = cli("inspect", out, "--split=val", "--domain=code", "--json", 0, -1)
    first, last = json.loads(result.stdout)["shown"]
    assert int(first["id"]) < 50 < 550 < int(last["id"])
    for shown in (first, last):
        assert shown["line"] == int(shown["id"]) + 1
        assert shown["line"] % 2 == 0
        assert shown["text"].removesuffix("<|endoftext|>") == TEXTS[int(shown["id"])]


def test_standard_input_takes_its_columns_from_the_first_document(tmp_path):
    lines = '{"text": "a", "n": 1}\n{"text": "b", "n": 0.5, "more": 2}\n'
    cli("prepare", "-", "-o", tmp_path, "--tokenizer=none", "--format=parquet", input=lines)
    assert rows_in(tmp_path) == [
        {"text": "a", "n": 1, "other_fields": None},
        {"text": "b", "n": None, "other_fields": '{"n":0.5,"more":2}'},
    ]
