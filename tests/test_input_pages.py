"""WARC and WET archives, HTML files and PDFs."""

import gzip
import importlib.metadata
import io
import json
import signal
import subprocess
import sys

import pytest
from fastwarc.warc import ArchiveIterator
from page_data import html, pdf, record, response
from prepared import (
    manifest_of,
    origins_in,
    prepare,
    rejects_in,
    snapshot,
    stop_at_the_end,
    texts_in,
    write,
)

import tokenmill
from tokenmill._inputs import extractors

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RUSSIAN = "Мельница вертится дважды в день, и вода течёт под колесом."


def test_html_files_in_their_declared_charsets(tmp_path, out):
    equivalent = '<meta http-equiv="Content-Type" content="text/html; charset=windows-1251">'
    files = {
        "a.html": html(RUSSIAN).encode(),
        "b": html(RUSSIAN, '<!-- <meta charset="gbk"> --><meta charset=koi8-r>').encode("koi8-r"),
        "c.txt": gzip.compress(html(RUSSIAN, equivalent).encode("cp1251")),
        "d": html(RUSSIAN, '<meta charset="gbk">').encode("utf-16"),
        "e": html("“Café”", '<meta charset="iso-8859-1">').encode("cp1252"),
        "f": html("a @ b", '<meta charset="utf-8">').encode().replace(b"@", b"\xff"),
        "g.htm": html("").encode(),
    }
    for name, content in files.items():
        write(tmp_path / "in" / name, content)
    report = prepare(tmp_path / "in", out, id_field="id")
    assert texts_in(out) == [RUSSIAN] * 4 + ["“Café”", "a \ufffd b"]
    assert [origin.id for origin in origins_in(out)] == list(files)[:-1]
    assert (report["dropped"], report["repaired"]) == ({"no_text": 1}, 1)
    undeclared = write(tmp_path / "h", html(RUSSIAN).encode("cp866"))
    prepare(undeclared, out, encoding="cp866", overwrite=True)
    assert texts_in(out) == [RUSSIAN]


def test_pdfs(tmp_path, out):
    write(tmp_path / "in" / "a", pdf(["The mill", "turns."], [], ["Page three."]))
    write(tmp_path / "in" / "b.pdf", pdf([]))
    cut = write(tmp_path / "in" / "c.pdf", pdf(["Lost."])[:200])
    with pytest.raises(tokenmill.Error, match=r"c\.pdf: .*the PDF can't be read"):
        prepare(tmp_path / "in", out)
    report = prepare(tmp_path / "in", out, on_bad_file="skip")
    assert texts_in(out) == ["The mill\nturns.\n\nPage three."]
    assert report["dropped"] == {"no_text": 1}
    assert cut.name in json.dumps(manifest_of(out)["skipped_files"])


def test_every_warc_record_is_accounted_for(tmp_path, out):
    packed = gzip.compress(html("Packed.").encode())
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
    coded = "Content-Type: text/html\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked"
    records = [
        record("warcinfo", b"software: none", "application/warc-fields"),
        record("request", b"GET / HTTP/1.1\r\n\r\n", "application/http; msgtype=request"),
        response(html(RUSSIAN).encode("koi8-r"), "content-type: text/html; charset=KOI8-R"),
        response(chunked, coded),
        response(html("Stored decoded.").encode(), coded),
        response(b"Plain.\nWARC/1.0\r\n", "Content-Type: text/plain"),
        response(html("Not found.").encode(), status="404 Not Found"),
        response(b"\x89PNG\0", "Content-Type: image/png"),
        response(html("").encode()),
        response(b"\0\1\2"),
        record("resource", b"a log", "text/plain", url="metadata://log"),
        record("conversion", b"Converted \xff", "text/plain", url="<http://b.example/>"),
    ]
    path = write(tmp_path / "in", b"".join(map(gzip.compress, records)))
    report = prepare(path, out, id_field="url")
    texts = [RUSSIAN, "Packed.", "Stored decoded.", "Plain.\nWARC/1.0\r\n", "Converted \ufffd"]
    assert texts_in(out) == texts
    assert [origin.line for origin in origins_in(out)] == [3, 4, 5, 6, 12]
    assert origins_in(out)[-1].id == "http://b.example/"
    assert [reject["line"] for reject in rejects_in(out)] == [10]
    dropped = {"not_a_page": 3, "http_status": 1, "other_media_type": 1, "no_text": 1}
    assert (report["records_read"], report["dropped"], report["repaired"]) == (12, dropped, 1)


def test_a_page_that_would_take_too_long_is_rejected(tmp_path, out):
    costly = [
        "<div>" * 20_000,
        "<div>" * 3000 + "<p>a</p>" * 9000,
        "<span>" * 200_000 + "</x>" * 200_000,
        "<select>" + "<option>a" * 100_000,
        "".join(f"<p><b id={i}>a</p>" for i in range(20_000)),
    ]
    large = [
        "<div>" * 500 + "Deep." + "<br><img src=a><span></span>" * 6000,
        "<p><font size=2>Long.</p>" * 4000,
        ("<select>" + "<option>a" * 200 + "</select>") * 100 + "<p>Menus.",
    ]
    pages = b"".join(response(page.encode()) for page in costly + large)
    prepare(write(tmp_path / "in", pages), out)
    assert [set(text.split()) for text in texts_in(out)] == [{"Deep."}, {"Long."}, {"Menus."}]
    assert [reject["line"] for reject in rejects_in(out)] == [1, 2, 3, 4, 5]
    assert all("limit of 20,000,000" in reject["reason"] for reject in rejects_in(out))


FAULTY_LIBRARY = """
import os, resource, signal
from tokenmill._inputs import pages

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
seen = []

def faulty(read):
    def call(content, encoding):
        if b"Crash." in content or any(b"Poison." in earlier for earlier in seen):
            os.kill(os.getpid(), signal.SIGSEGV)
        if b"Panic." in content:
            raise BaseException
        if b"Memory." in content:
            os.kill(os.getpid(), signal.SIGKILL)
        if b"Endless." in content:
            print(flush=True)
            signal.alarm(60)
            signal.pause()
        seen.append(content)
        return read(content, encoding)
    return call

pages._KINDS = {kind: (what, faulty(read)) for kind, (what, read) in pages._KINDS.items()}
serve(pages.extract)
"""


def test_a_crash_costs_that_record_alone(tmp_path, out, monkeypatch):
    monkeypatch.setattr(extractors, "_MAIN", FAULTY_LIBRARY)
    texts = ["One.", "Crash.", "Poison.", "Two.", "Panic.", "Three."]
    write(tmp_path / "in" / "a", b"".join(response(html(text).encode()) for text in texts))
    write(tmp_path / "in" / "b.pdf", pdf(["Crash."]))
    write(tmp_path / "in" / "c.pdf", pdf(["Four."]))
    prepare(tmp_path / "in", out, on_bad_file="skip")
    assert texts_in(out) == ["One.", "Poison.", "Two.", "Three.", "Four."]
    assert [reject["line"] for reject in rejects_in(out)] == [2, 5]
    (skipped,) = manifest_of(out)["skipped_files"]
    assert "crashed" in json.dumps(skipped)
    # Another machine might have had the memory, so this is no fault of the file's.
    with pytest.raises(tokenmill.Error, match="fewer --workers"):
        prepare(write(tmp_path / "d", pdf(["Memory."])), out, on_bad_file="skip", overwrite=True)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_no_extractor_outlives_the_run(stop, tmp_path, out):
    script = (
        "import sys, tokenmill; from tokenmill._inputs import extractors; "
        "extractors._MAIN = sys.argv[1]; tokenmill.prepare(*sys.argv[2:], tokenizer='bytes')"
    )
    path = write(tmp_path / "in", html("Endless.").encode())
    command = [sys.executable, "-c", script, FAULTY_LIBRARY, path, out]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline() == b"\n"
        process.send_signal(stop)
        process.communicate(timeout=20)  # The extractor holds the pipe open too.
    assert process.returncode == -stop


def test_a_warc_fails_wherever_it_is_truncated(tmp_path, out):
    one = record("conversion", b"Some words.", "text/plain")
    for size in range(1, len(one) - 4, 3):
        with pytest.raises(tokenmill.Error, match=r"in: WARC record [12] is truncated"):
            prepare(write(tmp_path / "in", one + one[:size]), out, overwrite=True)


def test_a_wrong_length_loses_nothing(tmp_path, out):
    one = record("conversion", b"Some words.", "text/plain")
    for length in (4, 17, 40):
        wrong = one.replace(b"Length: 11", b"Length: %d" % length)
        prepare(write(tmp_path / "in", wrong + one * 2), out, overwrite=True)
        assert texts_in(out) == ["Some words."] * 3
    with pytest.raises(tokenmill.Error, match="record 1 has a wrong Content-Length"):
        prepare(write(tmp_path / "in", one[:-9] + one * 2), out, overwrite=True)


def test_a_resume_checks_the_libraries(tmp_path, out, monkeypatch):
    pages = b"".join(response(html(f"Page {i}." * 500).encode()) for i in range(150))
    path, version = write(tmp_path / "in", pages), importlib.metadata.version
    stop_at_the_end(path, out, shard_size="100K")
    with monkeypatch.context() as patch:
        patch.setattr(importlib.metadata, "version", lambda _: "0.1")
        with pytest.raises(tokenmill.Error, match=f"resiliparse {version('resiliparse')}"):
            prepare(path, out, shard_size="100K")
    prepare(path, out, shard_size="100K", workers=3)
    prepare(path, tmp_path / "single", shard_size="100K", runner="single")
    assert snapshot(out) == snapshot(tmp_path / "single")


def test_a_missing_extra_is_named(tmp_path, out, monkeypatch):
    def absent(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "version", absent)
    for content, extra in [(pdf([]), "pdf"), (b"<html>", "web"), (response(b""), "web")]:
        with pytest.raises(tokenmill.Error, match=rf"pip install 'tokenmill\[{extra}\]'"):
            prepare(write(tmp_path / "in", content), out, on_bad_file="skip")
    prepare(write(tmp_path / "in", record("conversion", b"WET needs none.", "text/plain")), out)
    assert texts_in(out) == ["WET needs none."]


def test_real_archives_are_read(shared, tmp_path):
    folder = shared / "data" / "text"
    others = {path.name for path in folder.iterdir() if not {".txt", ".jsonl"} & {*path.suffixes}}
    phrases = {
        "whirlwind.warc.gz": "Escopete",
        "whirlwind.warc.wet.gz": "Escopete",
        "wget-sample.warc.gz": "Creative Commons",
        "ccnet-sample.warc.wet": "возможностей. Правда нет.",  # Beyond its Content-Length.
    }
    assert others == {*phrases, "SOURCES.md"}
    for name, phrase in phrases.items():
        report = prepare(folder / name, tmp_path / name, id_field="id", strict=True)
        texts, content = texts_in(tmp_path / name), (folder / name).read_bytes()
        assert any(phrase in text for text in texts), name
        if not name.endswith(".gz"):
            assert (report["records_read"], len(texts)) == (4, 3)
            continue
        records = [
            (r.headers["WARC-Type"], r.record_id.strip("<>"), r.reader.read())
            for r in ArchiveIterator(io.BytesIO(content))
        ]
        pages = [r for r in records if r[0] in ("response", "conversion")]
        assert report["records_read"] == len(records)
        assert [origin.id for origin in origins_in(tmp_path / name)] == [r[1] for r in pages]
        if ".wet" in name:
            assert texts == [r[2].decode() for r in pages]


def test_a_pages_fields_can_be_kept(tmp_path, out):
    page = response(html("Words.").encode())
    prepare(write(tmp_path / "in", page), out, tokenizer="none")
    (row,) = (json.loads(path.read_bytes()) for path in out.glob("train/*.jsonl"))
    assert row.pop("id").startswith("urn:x:")
    fields = {"url": "http://a.example/", "date": "2024-05-18T01:58:10Z", "language": ""}
    assert row == {"text": "Words.", "title": "Mill", **fields}
