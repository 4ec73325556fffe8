"""Fields that come from Parquet and Arrow inputs."""

import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from outside_readers import rows_in, tables_in
from prepared import prepare

import tokenmill

LONG = "a string too long to be inline"
POINT = pa.struct([pa.field("x", pa.int8(), nullable=False), ("tags", pa.list_(pa.string()))])
COLUMNS = {
    "text": pa.array(["a", 'b\n"', "水"], pa.large_string()),
    "nothing": pa.nulls(3),
    "flag": pa.array([True, None, False]),
    "small": pa.array([-128, None, 127], pa.int8()),
    "huge": pa.array([2**64 - 1, None, 0], pa.uint64()),
    "half": pa.array(np.array([0.1, 6e-8, -np.inf], np.float16)),
    "single": pa.array([0.1, None, 16777216], pa.float32()),
    "double": pa.array([1 / 3, 1e22, 2.0**60]),
    "money": pa.array([Decimal("-0.05"), None, Decimal("12345.60")], pa.decimal128(9, 2)),
    "wide": pa.array([Decimal(10**60), None, Decimal(0)], pa.decimal256(70, 0)),
    "day": pa.array([datetime.date(1969, 12, 31), None, datetime.date(2024, 2, 29)]),
    "when": pa.array([-1, None, 1_700_000_000_123_456_789], pa.timestamp("ns", "Asia/Tokyo")),
    "far": pa.array([2**60, None, 0], pa.timestamp("ms")),
    "span": pa.array([-5, None, 7], pa.duration("us")),
    "bytes": pa.array([b"\xff\0", None, b""]),
    "digest": pa.array([b"abcd", None, b"\0\0\0\0"], pa.binary(4)),
    "rank": pa.DictionaryArray.from_arrays(
        pa.array([1, None, 0], "int8"), ["lo", "hi"], ordered=True
    ),
    "pair": pa.array([[1.5, None], [0, 0], [2, 3]], pa.list_(pa.float32(), 2)),
    "point": pa.array([{"x": 1, "tags": ["t", None]}, None, {"x": 2}], POINT),
    "map": pa.array([[("k", 1)], None, []], pa.map_(pa.string(), pa.int32())),
}
ARROW_ONLY = {
    "view": pa.array([LONG, None, "short"], pa.string_view()),
    "lists": pa.array([[1, 2], None, []], pa.list_view(pa.int16())),
}


def save(table, path):
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table)
    return path


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_types_and_values_stay_the_same(format, tmp_path):
    table, path = pa.table(COLUMNS | ARROW_ONLY), tmp_path / "in"
    if format == "parquet":
        pq.write_table(table.drop_columns([*ARROW_ONLY]), path)
        table = pq.read_table(path)
    else:
        save(table, path)
    prepare(path, tmp_path / "out", tokenizer="none", format=format)
    tokenmill.convert(tmp_path / "out", tmp_path / "merged", merge=True)
    for out in ("out", "merged"):
        (written,) = tables_in(tmp_path / out)
        written.validate(full=True)
        assert written.schema == table.schema
        assert [name for name in table.column_names if written[name] != table[name]] == []


def test_values_as_json(tmp_path):
    keep = "money,day,when,bytes,rank,point.x,map"
    path = save(pa.table(COLUMNS), tmp_path / "in")
    prepare(path, tmp_path / "out", tokenizer="none", keep_fields=keep)
    assert rows_in(tmp_path / "out")[0] == {
        "text": "a",
        "money": -0.05,
        "day": "1969-12-31",
        "when": "1969-12-31T23:59:59.999999999Z",
        "bytes": "/wA=",
        "rank": "hi",
        "point.x": 1,
        "map": [{"key": "k", "value": 1}],
    }


def test_a_dictionary_can_outgrow_its_indices(tmp_path):
    kind = pa.dictionary(pa.int8(), pa.string())
    names = [[f"{group}.{i}" for i in range(100)] for group in range(3)]
    table = pa.table({"text": ["a"] * 300, "name": pa.chunked_array(names, kind)})
    prepare(save(table, tmp_path / "in"), tmp_path / "out", format="arrow", keep_fields="name")
    (written,) = tables_in(tmp_path / "out")
    assert written["name"].type == kind
    assert written["name"].to_pylist() == table["name"].to_pylist()


def test_tables_that_differ_share_one_schema(tmp_path):
    paths = [
        save(pa.table({"text": ["a"], "n": pa.array([1], "int8"), "v": [1]}), tmp_path / "a"),
        save(pa.table({"text": ["b"], "n": [0.5], "v": ["x"], "more": [True]}), tmp_path / "b"),
    ]
    prepare(paths, tmp_path / "out", tokenizer="none", format="parquet", shard_size=1)
    assert len({table.schema for table in tables_in(tmp_path / "out")}) == 1
    assert rows_in(tmp_path / "out") == [
        {"text": "a", "n": 1, "v": "1", "more": None, "other_fields": None},
        {"text": "b", "n": 0.5, "v": '"x"', "more": True, "other_fields": None},
    ]


def test_a_table_in_memory_keeps_its_types(tmp_path):
    table = pa.table(COLUMNS)
    prepare(table, tmp_path, tokenizer="none", format="arrow")
    assert tables_in(tmp_path) == [table]
