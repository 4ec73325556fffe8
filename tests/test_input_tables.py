"""Parquet and Arrow files."""

import datetime
import gzip
import os
import random
import re
import struct
import subprocess
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from prepared import (
    COMMAND,
    manifest_of,
    origins_in,
    prepare,
    random_texts,
    rejects_in,
    snapshot,
    stop_at_the_end,
    texts_in,
    write,
)

import tokenmill

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TEXTS = random_texts(300)


def ipc(new_writer, **options):
    def save(table, path, rows=70):
        with new_writer(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table, rows)

    return save


WRITERS = {
    "parquet": lambda table, path, rows=70: pq.write_table(table, path, row_group_size=rows),
    "file": ipc(pa.ipc.new_file),
    "feather": ipc(pa.ipc.new_file, compression="lz4"),
    "stream": ipc(pa.ipc.new_stream),
}


@pytest.fixture(params=WRITERS)
def save(request, tmp_path):
    def save_table(columns, **options):
        WRITERS[request.param](pa.table(columns), tmp_path / "in", **options)
        return tmp_path / "in"

    return save_table


@pytest.mark.parametrize(
    "kind",
    [
        pa.string(),
        pa.large_string(),
        pa.string_view(),
        pa.binary(),
        pa.large_binary(),
        pa.binary_view(),
        pa.dictionary(pa.int16(), pa.string()),
        pa.dictionary(pa.uint32(), pa.large_string()),
    ],
    ids=str,
)
def test_every_layout_of_strings(kind, save, out):
    values = ["short", *TEXTS[:100], None, "", *TEXTS[50:]]
    prepare(save({"n": range(len(values)), "Text": pa.array(values).cast(kind)}), out)
    assert texts_in(out) == [value for value in values if value]
    assert [origin.line for origin in origins_in(out)] == [
        line for line, value in enumerate(values, 1) if value
    ]
    (reject,) = rejects_in(out)
    assert (reject["line"], reject["reason"]) == (102, 'field "text" is null')
    assert manifest_of(out)["dropped"] == {"empty": 1}


def test_dotted_paths_lead_into_structs(save, out):
    rows = [{"x": [i], "in": {"body": text, "set": "ab"[i % 2]}} for i, text in enumerate(TEXTS)]
    rows[7], rows[80]["in"] = None, None
    path = save({"doc": rows, "doc.id": range(300)})
    prepare(path, out, text_field="doc.in.body", id_field="doc.id", domain_field="DOC.in.set")
    assert [reject["line"] for reject in rejects_in(out)] == [8, 81]
    odd = tokenmill.Dataset(out, domain="b")
    kept = [i for i in range(1, 300, 2) if i != 7]
    assert [odd.origin(i).id for i in range(len(odd))] == list(map(str, kept))
    assert sorted(texts_in(out)) == sorted(t for i, t in enumerate(TEXTS) if i not in (7, 80))


def test_ids_of_other_types_are_spelled(save, out):
    time, name = datetime.datetime(1969, 2, 3, 4, 5, 6, 70), uuid.UUID(int=3**77)
    cases = {
        "-5": pa.array([-5], pa.int8()),
        str(2**64 - 1): pa.array([2**64 - 1], pa.uint64()),
        "0.1": pa.array([0.1], pa.float32()),
        "true": pa.array([True]),
        time.isoformat(): pa.array([time]),
        "1969-02-03": pa.array([time.date()]),
        str(name): pa.array([name.bytes], pa.binary(16)),
    }
    for spelled, column in cases.items():
        prepare(save({"text": ["a"], "id": column}), out, id_field="id", overwrite=True)
        assert origins_in(out)[0].id == spelled
    with pytest.raises(tokenmill.Error, match=r'"id" holds no strings.*--id-field'):
        prepare(save({"text": ["a"], "id": [[1]]}), out, id_field="id", overwrite=True)


def test_invalid_utf8_is_repaired(save, out):
    values = [b"a\xe2\x82", b"\xacb", b"c"]  # Valid end to end, but not apart.
    report = prepare(save({"text": pa.array(values).view(pa.string())}), out)
    assert texts_in(out) == [value.decode(errors="replace") for value in values]
    assert report["repaired"] == 2


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"n": [1], "a": [{"body": "x"}]}, r'no column "text" \(found: a.body, n\).*field a.body'),
        ({"text": [1], "body": ["x"]}, "doesn't hold strings.*--text-field body"),
        ({"text": [["x"]]}, "doesn't hold strings.*a column of strings"),
        ({"text": [None, None]}, "no record can be used.*is null"),
    ],
)
def test_a_table_without_text_fails(columns, message, save, out):
    with pytest.raises(tokenmill.Error, match=f"in: .*{message}"):
        prepare(save(columns), out)


def test_a_truncated_table_is_a_bad_file(save, out, tmp_path):
    path = save({"text": TEXTS})
    content = path.read_bytes()
    for size in (9, len(content) // 2, len(content) - 20):
        with pytest.raises(tokenmill.Error, match=r"in: it is truncated.*--on-bad-file"):
            prepare(write(path, content[:size]), out, overwrite=True)
    good = write(tmp_path / "good", content)
    prepare([path, good], out, on_bad_file="skip", overwrite=True)
    assert texts_in(out) == TEXTS


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_arrow_stream_that_ends_early_is_a_bad_file(pack, tmp_path, out):
    path, table = tmp_path / "in", pa.table({"text": ["aaa", "bbb"]})
    WRITERS["stream"](table, path)
    content = path.read_bytes()
    assert content.endswith(b"\xff" * 4 + bytes(4))
    body_size = struct.pack("<q", 24)
    huge = [
        content[: found.start()] + struct.pack("<q", 200 << 30) + content[found.end() :]
        for found in re.finditer(re.escape(body_size), content)
    ]
    assert huge
    for damaged in (content * 2, content[:-8] + bytes(500), *huge):
        with pytest.raises(tokenmill.Error, match=r"in: it is truncated.*--on-bad-file"):
            prepare(write(path, pack(damaged)), out, overwrite=True)


def test_a_damaged_parquet_footer_loses_no_row_group(tmp_path, out):
    path = tmp_path / "in"
    pq.write_table(pa.table({"text": ["a"] * 40}), path, row_group_size=23)
    content = path.read_bytes()
    # The last group's 17 rows, as Thrift spells that field.
    start, _, end = content.rpartition(b"\x16\x22")
    write(path, start + b"\x16\x00" + end)
    assert pq.read_metadata(path).row_group(1).num_rows == 0
    with pytest.raises(tokenmill.Error, match="lack some of its 40 rows"):
        prepare(path, out)


def test_offsets_that_point_outside_are_noticed(tmp_path, out):
    path = tmp_path / "in"
    WRITERS["stream"](pa.table({"text": ["aaa", "bbb", "ccc"]}), path)
    offsets = struct.pack("<4i", 0, 3, 6, 9)
    assert offsets in path.read_bytes()
    write(path, path.read_bytes().replace(offsets, struct.pack("<4i", 0, 1 << 30, 6, 9)))
    with pytest.raises(tokenmill.Error, match=r"in: .*corrupt"):
        prepare(path, out)


@pytest.mark.parametrize("offsets", [(0, 3, 6, 9), (0, 2, 4, 6)])
@pytest.mark.parametrize("name", ["kept", "completion"])
def test_offsets_in_other_columns_are_checked_too(name, offsets, tmp_path, out):
    path = tmp_path / "in"
    turns = [[{"role": "assistant", "content": "a"}] * 2] * 3
    columns = {"text" if name == "kept" else "prompt": ["q"] * 3}
    WRITERS["stream"](pa.table(columns | {name: turns if offsets[1] == 2 else ["aaa"] * 3}), path)
    sound, broken = (struct.pack("<4i", 0, n, *offsets[2:]) for n in (offsets[1], 1 << 30))
    assert sound in path.read_bytes()
    write(path, path.read_bytes().replace(sound, broken))
    with pytest.raises(tokenmill.Error, match="corrupt"):
        prepare(path, out, tokenizer="none")


def test_damage_never_crashes(save, out):
    path = save({"text": pa.array(["a", "bb" * 9, None] * 5).dictionary_encode(), "id": range(15)})
    content, rng, failures = path.read_bytes(), random.Random(0), 0
    for _ in range(40):
        damaged = bytearray(content)
        damaged[rng.randrange(8, len(content))] ^= rng.randrange(1, 256)
        try:
            prepare(write(path, damaged), out, id_field="id", overwrite=True)
        except tokenmill.Error as error:
            assert str(error).startswith(f"{path}: ")
            failures += 1
    assert failures > 0


def test_compressed_and_piped_tables(save, out, tmp_path):
    content = save({"n": range(300), "text": TEXTS}).read_bytes()
    prepare(write(tmp_path / "packed", gzip.compress(content)), out)
    assert texts_in(out) == TEXTS
    with pytest.raises(tokenmill.Error, match="gzip stream is truncated"):
        prepare(write(tmp_path / "packed", gzip.compress(content)[:-500]), out, overwrite=True)
    command = [*COMMAND, "prepare", "-", "-o", tmp_path / "piped", "--tokenizer", "bytes"]
    subprocess.run(command, input=content, check=True)
    assert texts_in(tmp_path / "piped") == TEXTS


def test_other_columns_are_not_read(tmp_path, out):
    path = tmp_path / "in"
    meta = [{"set": "a", "junk": text} for text in TEXTS]
    pq.write_table(pa.table({"text": TEXTS, "junk": TEXTS, "meta": meta}), path)
    content, group = bytearray(path.read_bytes()), pq.read_metadata(path).row_group(0)
    for column in map(group.column, range(4)):
        if column.path_in_schema.endswith("junk"):
            start = column.dictionary_page_offset
            content[start : start + 100] = b"\xff" * 100
    with pytest.raises(OSError):
        pq.read_table(write(path, content))
    prepare(path, out, domain_field="meta.set")
    assert texts_in(out) == TEXTS


def test_parquet_is_cut_by_row_group_and_resumes(tmp_path, out):
    path = tmp_path / "in"
    WRITERS["parquet"](pa.table({"text": [*TEXTS, None]}), path, rows=40)
    prepare(path, out, shard_size="5K", workers=3)
    assert len({file.name[:6] for file in (out / "train").iterdir()}) == 8
    assert texts_in(out) == TEXTS
    assert [origin.line for origin in origins_in(out)] == list(range(1, 301))
    assert [reject["line"] for reject in rejects_in(out)] == [301]
    again = tmp_path / "again"
    stop_at_the_end(path, again, shard_size="5K")
    shards = sorted((again / "train").glob("*.bin"))
    shards[len(shards) // 2].unlink()
    assert prepare(path, again, shard_size="5K", runner="single")["kept_shards"] > 0
    assert snapshot(again) == snapshot(out)


@pytest.mark.parametrize("writer", ["parquet", "stream"])
def test_one_huge_group_of_rows_is_not_held_whole(writer, tmp_path):
    def peak_megabytes(rows):
        WRITERS[writer](pa.table({"text": ["x", *[" " * 20_000] * rows]}), path, rows=rows + 1)
        command = [*COMMAND, "prepare", path, "-o", tmp_path / str(rows), "--tokenizer", "bytes"]
        # Through a small process, since a child's peak starts at its parent's.
        launcher = os.path.join(os.path.dirname(__file__), "..", "benchmarks", "launcher.py")
        cpu = str(min(os.sched_getaffinity(0)))
        printed = subprocess.check_output([COMMAND[0], launcher, cpu, *command], text=True)
        return float(printed.split()[2]) / 1e6

    path = tmp_path / "in"
    assert peak_megabytes(12_000) - peak_megabytes(10) < 80  # Of 240.
    path.unlink()


def test_folders_saved_by_datasets(tmp_path, out):
    import datasets

    train, test = (datasets.Dataset.from_dict({"text": part}) for part in (TEXTS[9:], TEXTS[:9]))
    datasets.DatasetDict(train=train, test=test).save_to_disk(
        tmp_path / "in", num_shards={"train": 3}
    )
    datasets.load_from_disk(tmp_path / "in" / "train").map(lambda row: row)
    assert list((tmp_path / "in" / "train").glob("cache-*.arrow"))
    prepare(tmp_path / "in" / "train", out)
    assert texts_in(out) == TEXTS[9:]
    with pytest.warns(UserWarning, match="every split"):
        prepare(tmp_path / "in", out, overwrite=True)
    assert texts_in(out) == TEXTS


def test_other_columns_reach_the_output(save, out):
    rows = [
        {"text": text, "n": i, "meta": {"tags": ["a"] * (i % 3)}} for i, text in enumerate(TEXTS)
    ]
    table = pa.Table.from_pylist([*rows[:9], {"n": -1}, *rows[9:]])
    for given in (save(table), table, rows):
        prepare(given, out, tokenizer="none", format="parquet", overwrite=True)
        assert (
            pq.read_table(sorted(out.glob("train/*.parquet")), columns=[*rows[0]]).to_pylist()
            == rows
        )
        prepare(given, out, format="parquet", keep_fields="n", overwrite=True)
        kept = pq.read_table(sorted(out.glob("train/*.parquet")))
        assert kept["n"].to_pylist() == list(range(300))
