"""Which format and encoding a file is taken to have."""

import gzip
import json
import lzma
import pickle
import random

import pytest
from prepared import cli, jsonl, prepare, random_texts, rejects_in, texts_in, write

import tokenmill

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TEXTS = ["Café, s'il vous plaît", "déjà vu", "naïve"]
ROWS = [{"id": i, "text": text} for i, text in enumerate(TEXTS)]
OBJECTS = [json.dumps(row, ensure_ascii=False) for row in ROWS]
LAYOUTS = {
    "lines": "\n".join(OBJECTS),
    "cr": "\r".join(OBJECTS),
    "joined": "".join(OBJECTS),
    "commas": ",\n".join(OBJECTS),
    "array": "[" + ",".join(OBJECTS) + "]",
    "array by lines": "[" + ",\n".join(OBJECTS) + "\n]",
    "pretty": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "csv": "id,text\n" + "".join(f'{i},"{text}"\n' for i, text in enumerate(TEXTS)),
    "tsv": "id\ttext\n" + "".join(f"{i}\t{text}\n" for i, text in enumerate(TEXTS)),
}


@pytest.fixture
def read(tmp_path):
    def read_file(name, content, **options):
        prepare(write(tmp_path / name, content), tmp_path / "out", overwrite=True, **options)
        return texts_in(tmp_path / "out")

    return read_file


@pytest.mark.parametrize("layout", LAYOUTS)
def test_content_outweighs_the_name(layout, read):
    content = LAYOUTS[layout].encode()
    for name in ["in", "in.jsonl", "in.JSON", "in.csv", "in.txt", "in.parquet", "in.gz"]:
        assert read(name, content) == TEXTS, name
    assert read("in", lzma.compress(content)) == TEXTS


@pytest.mark.parametrize(
    "text",
    [
        "Text, they say, is cheap.\nImages, text, and sound\nOne, two, three\n",
        "[Chorus]\nla la\n",
        "{{Infobox mill}}\nA mill.\n",
        "PAR1 is a receptor.\n",
        "BZh is no sound.\n",
        "\x1b[32mok\x1b[0m\n",
    ],
)
def test_prose_is_plain_text(text, read):
    assert read("in", text.encode()) == read("in.txt", text.encode()) == [text]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.jsonl", b"Access denied\n", "meant as JSON.*--input-format text"),
        ("in.jsonl.part", b'xt": "a"}\n{oops\n', "no record can be used"),
        ("in", b'the end of a record", "text": "a"}', "no JSON object"),
        ("in", b"{'text': 'a'}\n", "no record can be used"),
        ("in", b'["a", "b"]', "expected an object"),
        ("in", b"id,body\n1,some words\n2,more words\n", "--text-field body"),
        ("in", b'<?xml version="1.0"?><a>b</a>', "XML"),
        ("in.txt", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", "PDF"),
        ("in", gzip.compress(b"WARC/1.0\r\nWARC-Type: warcinfo\r\n"), "WARC"),
        ("in", b"ARROW1\0\0", "Arrow"),
        ("in.parquet", b"Not Found", "Parquet"),
        ("in.txt", b"PK\x03\x04", "zip"),
        ("in.txt", gzip.compress(gzip.compress(b"a")), "compressed twice"),
        ("in.txt", random.Random(0).randbytes(5000), "binary"),
        ("in", pickle.dumps(["a long text " * 100]), "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_nothing_else_passes_for_plain_text(name, content, message, read):
    with pytest.raises(tokenmill.Error, match=f"{name}: .*{message}"):
        read(name, content)


def test_html_is_known_by_content_or_name(read):
    assert read("in.txt", b"\n<!-- a -->\n<!DOCTYPE html><p>a") == ["a"]
    assert read("in.html", b"<p>a</p>") == ["a"]


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.parquet", "a.csv", "a.warc", "a.pdf"])
def test_the_page_that_a_failed_download_leaves_is_no_document(name, read):
    page = b"<!DOCTYPE html><p>Please sign in."
    with pytest.raises(tokenmill.Error, match=f"{name}: it is a web page.*--on-bad-file skip"):
        read(name, page)
    assert read(name, page, input_format="html") == ["Please sign in."]


def test_a_folder_of_notes_says_how_to_read_them(tmp_path):
    write(tmp_path / "in" / "a.md", b"A note.")
    with pytest.raises(tokenmill.Error, match=r"not data: .*a\.md.* glob"):
        prepare(tmp_path / "in", tmp_path / "out")


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_a_folder_of_prepared_text_is_an_input(format, tmp_path):
    texts, text = random_texts(50), tmp_path / "text"
    path = write(
        tmp_path / "in", b"".join(b'{"id":1,' + row[1:] for row in jsonl(texts).splitlines(True))
    )
    prepare(path, text, tokenizer="none", format=format, id_field="id", val_fraction=0.3)
    with pytest.warns(UserWarning, match="every split beside"):
        prepare(text, tmp_path / "both")
    assert sorted(texts_in(tmp_path / "both")) == sorted(texts)
    assert 0 < prepare(text / "train", tmp_path / "train")["records_read"] < len(texts)


def test_a_manifest_alone_is_data(tmp_path):
    write(tmp_path / "in" / "manifest.json", jsonl(["a"]))
    assert prepare(tmp_path / "in", tmp_path / "out")["records_read"] == 1


@pytest.mark.parametrize("start", [" https://", "https:/", "HTTP:/"])
def test_a_mangled_url_keeps_its_secrets(start, tmp_path):
    with pytest.raises(tokenmill.UsageError, match="URL is malformed") as raised:
        prepare(f"{start}me:secret@127.0.0.1/a?secret", tmp_path / "out")
    assert "secret" not in str(raised.value)


def test_input_format_overrides_both(read):
    for text in ['{"text": "a"}\n', "<html>a</html>", "id,text\n1,a\n"]:
        assert read("in.jsonl", text.encode(), input_format="text") == [text]
    with pytest.raises(tokenmill.Error, match="binary"):
        read("in.txt", bytes(range(256)), input_format="text")


def test_an_empty_file_has_no_records_whatever_its_name(tmp_path):
    for name in ["a", "b.csv", "c.json", "d.txt", "e.parquet"]:
        write(tmp_path / "in" / name, b"")
    write(tmp_path / "in" / "f", jsonl(["a"]))
    assert prepare(tmp_path / "in", tmp_path / "out")["records_read"] == 1


@pytest.mark.parametrize(
    "option",
    [
        ("--input-format", "xml"),
        ("--encoding", "klingon"),
        ("--encoding", "ASCII//IGNORE"),
        ("--text-split", "lines"),
    ],
)
def test_a_senseless_option_is_wrong_usage(option, tmp_path):
    path = write(tmp_path / "in", jsonl(["a"]))
    result = cli("prepare", path, "-o", tmp_path / "out", "--tokenizer", "bytes", *option)
    assert result.returncode == 2
    assert f"{option[0]} takes" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_names_the_encoding(encoding, read):
    for layout in ["lines", "array", "csv"]:
        assert read("in", f"\ufeff{LAYOUTS[layout]}".encode(encoding), encoding="cp1252") == TEXTS
    texts = random_texts(300)
    content = ("\ufeff" + jsonl(texts).decode()).encode(encoding)
    assert read("in", content, shard_size="20K") == read("in", gzip.compress(content)) == texts


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Café – déjà vu"),
        ("latin-1", "Café, déjà vu"),
        ("cp1251", "Мельница вертится дважды в день"),
        ("shift_jis", "水車は一日に二回まわる。表"),
        ("gbk", "水车一天转两次"),
        ("euc_kr", "물레방아는 하루에 두 번 돈다"),
        ("utf-16-le", "The mill turns"),
        ("utf-32-be", "The mill turns"),
    ],
)
def test_other_encodings_must_be_named(encoding, text, read):
    files = {"a.jsonl": f'{{"text": "{text}"}}\n', "a.csv": f"text\n{text}\n", "a.txt": text}
    for name, content in files.items():
        with pytest.raises(tokenmill.Error, match=f"{name}: .*--encoding"):
            read(name, content.encode(encoding))
        assert read(name, content.encode(encoding), encoding=encoding) == [text]


@pytest.mark.parametrize(
    ("actual", "declared"), [("utf-8", "cp1252"), ("cp1252", "ascii"), ("utf-8", "utf-16le")]
)
def test_a_wrong_encoding_fails(actual, declared, read):
    with pytest.raises(tokenmill.Error, match="--encoding"):
        read("in.txt", "\n".join(TEXTS).encode(actual), encoding=declared)


@pytest.mark.parametrize(
    ("content", "encoding", "texts"),
    [
        ("a\ud800b\nc\n".encode("utf-16", "surrogatepass"), "", ["a\ufffdb", "c"]),
        ("a\nbc".encode("utf-16")[:-1], "", ["a", "b\ufffd"]),
        (b"\xe9\x81\n\xe8\xe0 \xe9\n", "cp1252", ["é\ufffd", "èà é"]),
        (b"\xe9 \xe9 \xe9\nb", "utf-8", ["\ufffd \ufffd \ufffd", "b"]),
    ],
)
def test_what_cannot_be_decoded_is_repaired_and_counted(content, encoding, texts, tmp_path):
    out = tmp_path / "out"
    report = prepare(write(tmp_path / "in.txt", content), out, encoding=encoding, text_split="line")
    assert (texts_in(out), report["repaired"], rejects_in(out)) == (texts, 1, [])
