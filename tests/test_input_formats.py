"""JSON that isn't laid out by lines, tables and plain text, against Python's own readers."""

import csv
import io
import json
import random
import re

import pytest
from prepared import manifest_of, origins_in, prepare, rejects_in, snapshot, texts_in, write

import tokenmill

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PIECES = ["mill", " ", "水", "🌾", "\n", "\r\n", "\t", "text", *'""\\,;|[]{}:\'']


def awkward_text(rng):
    return "x" + "".join(rng.choices(PIECES, k=rng.randrange(60)))


def prepare_on_any_workers(path, tmp_path, **options):
    """Shards are small and the input is several batches long, so that records straddle both."""
    assert path.stat().st_size > 300_000
    for workers in (1, 3):
        prepare(path, tmp_path / str(workers), workers=workers, shard_size="200K", **options)
    assert snapshot(tmp_path / "1") == snapshot(tmp_path / "3")
    return tmp_path / "1"


@pytest.mark.parametrize("indent", [None, 0, 2, "\t"])
@pytest.mark.parametrize("in_array", [True, False])
def test_json_is_read_as_python_reads_it(indent, in_array, tmp_path):
    rng = random.Random(repr((indent, in_array)))
    content, line, kept, rejected = ["[" if in_array else ""], 1, [], []
    number = 0
    for i in range(3000):
        row = {"meta": [{"text": awkward_text(rng)}, float("nan")], "text": awkward_text(rng)}
        if i % 300 == 299:
            row["text"] = None
        record = json.dumps(row, indent=indent, ensure_ascii=rng.random() < 0.5)
        gap = ("," if in_array and i else "") + rng.choice(["", " ", "\n", "\r\n\n"]) * (i > 2)
        line += gap.count("\n")
        number = max(line, number + 1)
        if (text := json.loads(record)["text"]) is None:
            rejected.append((number, record))
        else:
            kept.append((number, text))
        line += record.count("\n")
        content += [gap, record]
    path = write(tmp_path / "in", ("".join(content) + ("]" if in_array else "")).encode())

    out = prepare_on_any_workers(path, tmp_path)
    assert [(o.line, text) for o, text in zip(origins_in(out), texts_in(out), strict=True)] == kept
    assert [(reject["line"], reject["record"]) for reject in rejects_in(out)] == rejected


def test_rejects_that_share_a_line_with_documents_are_all_kept(tmp_path):
    rows = [{"text": None if i % 200 == 7 else "a" * 100, "id": i} for i in range(6000)]
    out = prepare_on_any_workers(write(tmp_path / "in", json.dumps(rows).encode()), tmp_path)
    assert [json.loads(reject["record"]) for reject in rejects_in(out)] == rows[7::200]
    assert manifest_of(out)["records_read"] == len(rows)


def test_a_damaged_array_loses_no_sound_record_silently(tmp_path):
    rng = random.Random(0)
    texts = [f"text {i}" for i in range(5)]
    outcomes = set()
    for _ in range(150):
        rows = [{"text": text, "meta": [{"text": "inner"}]} for text in texts]
        content = json.dumps(rows, indent=rng.choice([None, 2]))
        at = rng.choice([match.start() for match in re.finditer(r'["\[\]{}]', content)])
        path = write(tmp_path / "in.json", (content[:at] + content[at + 1 :]).encode())
        try:
            report = prepare(path, tmp_path / "out", overwrite=True)
        except tokenmill.Error as error:
            assert "in.json: " in str(error)
            outcomes.add("failed")
            continue
        missing = set(texts) - set(texts_in(tmp_path / "out"))
        assert len(missing) <= min(1, report["rejected"]), path.read_text()
        outcomes.add("read")
    assert outcomes == {"failed", "read"}


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("line_end", ["\r\n", "\n", "\r"])
def test_tables_are_read_as_python_reads_them(separator, line_end, tmp_path):
    rng = random.Random(separator + line_end)
    quoting = csv.QUOTE_MINIMAL if line_end == "\r\n" else csv.QUOTE_ALL
    table = io.StringIO(newline="")
    writer = csv.writer(table, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerow(["note", "text", "id"])
    writer.writerows([awkward_text(rng), awkward_text(rng), i] for i in range(3000))
    path = write(tmp_path / "in.csv", table.getvalue().encode())

    table.seek(0)
    reader, expected = csv.DictReader(table, delimiter=separator), []
    line = 2
    for row in reader:
        expected.append((line, row["id"], row["text"]))
        line = reader.line_num + 1
    out = prepare_on_any_workers(path, tmp_path, id_field="id")
    documents = zip(origins_in(out), texts_in(out), strict=True)
    assert [(origin.line, origin.id, text) for origin, text in documents] == expected


@pytest.mark.parametrize(
    "content",
    [
        "sep=;\nid;text\n1;a, b\n2;c\n",
        "sep=~\r\nid~text\r\n1~a, b\r\n2~c\r\n",
        "Mill report;;\n;;\nid;TEXT ;\n1;a, b;\n;;\n\n2;c\n;;\n",
        '# Exported: 1 May, noon\n# By: a miller\nid,text,note\n1,"a, b",\n2,c,\n',
        'id, text\n1, "a, b"\n2, c\n',
        ',text\n0,"a, b"\n1,c\n',
        "text\na, b\nc",
        'Mill report\n\ntext\n"a, b"\n""\nc\n',
        'Text,text\nno,"a, b"\nno,c\n',
    ],
)
def test_tables_as_spreadsheets_save_them(content, tmp_path):
    report = prepare(write(tmp_path / "in.csv", content.encode()), tmp_path / "out")
    assert texts_in(tmp_path / "out") == ["a, b", "c"]
    assert report["records_read"] == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id;body\n1;some words\n", r"\(found: id, body\); pass --text-field body"),
        ("Title\n\nid,body\n1,some words\n", r"\(found: id, body\)"),
        ("body,kind\nsome words,image\nmore,text\nlast,text\n", r"\(found: body, kind\)"),
        ("body\nsome words\ntext\nmore\n", r"\(found: body\)"),
        ("text,text\na,b\n", "more than one column"),
        ('id,text\n1,a\n2,"b\n' + "3,c\n" * 100_000, "line 3: a quote"),
        ('id\ttext\n1\t"a\n2\tb\n', "line 2: .*--input-format tsv-unquoted"),
    ],
    ids=range(7),
)
def test_a_table_that_cannot_be_read_says_why(content, message, tmp_path):
    with pytest.raises(tokenmill.Error, match=rf"in\.csv: .*{message}"):
        prepare(write(tmp_path / "in.csv", content.encode()), tmp_path / "out")


def test_quotes_are_text_in_unquoted_tsv(tmp_path):
    path = write(tmp_path / "in", b'id\ttext\n1\t"a\n2\t"b" c\n')
    prepare(path, tmp_path / "out", input_format="tsv-unquoted")
    assert texts_in(tmp_path / "out") == ['"a', '"b" c']


@pytest.mark.parametrize(
    ("split", "pattern"),
    [
        ("line", "\n"),
        ("paragraph", r"\n(?:[ \t]*\n)+"),
        (r"\n--", "\n--"),
        ("<|end|>", r"<\|end\|>"),
    ],
)
def test_text_is_split_as_python_splits_it(split, pattern, tmp_path):
    pieces = ["mill turns", "水", " ", "\t", "\n", "\r\n", "\r", "-", "--", "<|end|>", "<|"]
    content = "\ufeffa" + "".join(random.Random(split).choices(pieces, k=120_000)) + "z"
    path = write(tmp_path / "in.txt", content.encode())
    text = path.read_text(encoding="utf-8-sig")
    expected, line, number = [], 1, 0
    for i, part in enumerate(re.split(f"({pattern})", text)):
        if i % 2 == 0:
            number = max(line, number + 1)
        if i % 2 == 0 and part.strip():
            expected.append((number, part))
        line += part.count("\n")

    out = prepare_on_any_workers(path, tmp_path, text_split=split)
    documents = zip(origins_in(out), texts_in(out), strict=True)
    assert [(origin.line, text) for origin, text in documents] == expected


def test_small_text_files_are_a_document_each_and_share_a_shard(tmp_path):
    texts = [f"Note {i}\n\nThe mill turns.\n" for i in range(500)]
    for i, text in enumerate([*texts, " \n"]):
        write(tmp_path / "in" / f"{i:03}.txt", text.encode())
    report = prepare(tmp_path / "in", tmp_path / "out")
    assert texts_in(tmp_path / "out") == texts
    assert report["dropped"] == {"empty": 1}
    assert len(manifest_of(tmp_path / "out")["shards"]) == 1
