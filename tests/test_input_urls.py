"""http:// and hf:// inputs, from servers on loopback."""

import gzip
import io
import signal
import subprocess
import sys
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from file_server import hub_environment, serving
from prepared import COMMAND, cli, jsonl, origins_in, prepare, random_texts, snapshot, texts_in

import tokenmill
from tokenmill import _remote

TEXTS = random_texts(3000)


def parquet(texts):
    pq.write_table(pa.table({"text": texts}), buffer := io.BytesIO(), row_group_size=500)
    return buffer.getvalue()


CONTENTS = {
    "jsonl": jsonl(TEXTS),
    "gzip": gzip.compress(jsonl(TEXTS), 1),
    "parquet": parquet(TEXTS),
}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(_remote, "FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving("mill/set") as running:
        yield running


@pytest.mark.parametrize("kind", CONTENTS)
@pytest.mark.parametrize(("ranges", "lengths"), [(True, True), (False, True), (False, False)])
def test_dropped_connections_change_nothing(kind, ranges, lengths, server, out, tmp_path):
    server.files["in"], server.ranges, server.lengths = CONTENTS[kind], ranges, lengths
    prepare(f"{server.url}/in", tmp_path / "calm", shard_size="700K")
    calm = len(server.requests)
    server.drops = lambda number: ranges or number < calm + 6
    server.before = lambda number: 503 if number % 4 == 0 else None
    prepare(f"{server.url}/in", out, shard_size="700K")
    assert texts_in(out) == TEXTS
    assert len(server.requests) > 2 * calm
    assert snapshot(out) == snapshot(tmp_path / "calm")


def test_a_retry_goes_on_from_the_byte_reached(server, out):
    server.files["in"], server.drops = CONTENTS["jsonl"], lambda _: True
    prepare(f"{server.url}/in", out)
    starts = [int(span[6:].split("-")[0]) for _, span in server.requests]
    later = [start for start in starts if start > 0]
    assert len(later) > 2
    assert later == sorted(later)
    assert texts_in(out) == TEXTS


@pytest.mark.parametrize(
    ("status", "requests", "message"),
    [(503, 6, "gave up after 6"), (403, 1, "status 403"), (404, 1, "doesn't exist")],
)
def test_retries_are_bounded_and_secrets_unshown(status, requests, message, server, out):
    server.before = lambda _: status
    url = server.url.replace("//", "//me:secret@") + "/in?signature=secret"
    with pytest.raises(tokenmill.Error, match=f"^{server.url}/in: .*{message}") as raised:
        prepare(url, out, on_bad_file="skip")
    assert len(server.requests) == requests
    assert "secret" not in str(raised.value)


def test_signed_urls_are_sent_as_given_and_never_stored(server, out):
    server.files["a b"] = server.files["b"] = jsonl(["a"])
    urls = [f"{server.url}/a b?id={i}&key=secret%2F%3D" for i in (1, 2)]
    urls.append(f"{server.url}/b?key=" + "secret" * 100)
    prepare(urls, out)
    assert server.requests[0][0] == "/a%20b?id=1&key=secret%2F%3D"
    assert [origin.file for origin in origins_in(out)] == ["a b", "a b (2)", "b"]
    assert not any(b"secret" in path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert prepare([url + "renewed" for url in urls], out)["already_finished"]


@pytest.mark.parametrize("tags", [True, False])
def test_a_file_that_changes_is_noticed(tags, server, out):
    def rewrite(number):
        if number == 6:
            server.files["in"] = CONTENTS["jsonl"].replace(b"mill", b"MILL")

    server.files["in"], server.before, server.drops = CONTENTS["jsonl"], rewrite, lambda n: n == 5
    server.tags = server.ranges = tags
    with pytest.raises(tokenmill.Error, match="in: it changed after the run began"):
        prepare(f"{server.url}/in", out)
    prepare(f"{server.url}/in", out, overwrite=True)
    server.files["in"] = CONTENTS["jsonl"]
    with pytest.raises(tokenmill.Error, match="in has changed"):
        prepare(f"{server.url}/in", out)


@pytest.mark.parametrize("silent_from", [1, 3, 5])
def test_ctrl_c_ends_a_wait_for_a_server(silent_from, server, out):
    asked, over = threading.Event(), threading.Event()

    def stall(number):
        if number >= silent_from:
            asked.set()
            over.wait()

    server.files["in"], server.before = CONTENTS["jsonl"], stall
    command = [*COMMAND, "prepare", f"{server.url}/in", "-o", out, "--tokenizer", "bytes"]
    with subprocess.Popen(command) as process:
        try:
            assert asked.wait(60)
            process.send_signal(signal.SIGINT)
            assert process.wait(10) == 130
        finally:
            over.set()


def test_urls_that_cannot_be_read(server, out, monkeypatch):
    for url, message in [(f"{server.url}/*.jsonl", "can't list"), ("nope://a/b", "not a known")]:
        with pytest.raises(tokenmill.UsageError, match=message):
            prepare(url, out)
    hidden = "import sys; sys.modules['aiohttp'] = None; from tokenmill._cli import main; main()"
    arguments = ["prepare", f"{server.url}/in", "-o", out, "--tokenizer", "bytes"]
    printed = subprocess.check_output(
        [sys.executable, "-c", hidden, *arguments], stderr=subprocess.STDOUT, text=True
    )
    assert "pip install 'tokenmill[remote]'" in printed


def test_the_hub(server, out, tmp_path):
    def run(path, *flags):
        url, environment = f"hf://datasets/mill/{path}", hub_environment(server, tmp_path / "hf")
        return cli("prepare", url, "-o", out, "--tokenizer", "bytes", *flags, env=environment)

    server.files = {
        ".gitattributes": b"*.parquet lfs",
        "README.md": b"# A set",
        "data/0.parquet": CONTENTS["parquet"],
        "data/1.jsonl.gz": gzip.compress(jsonl(["last"])),
    }
    server.drops = lambda number: number == 2
    result = run("set")
    assert "passed over, as not data: hf://datasets/mill/set/.gitattributes" in result.stderr
    assert texts_in(out) == [*TEXTS, "last"]
    assert run("set/**/*.gz", "--overwrite").returncode == 0
    assert texts_in(out) == ["last"]
    assert "hf://datasets/mill/other: cannot read it: it doesn't exist" in run("other").stderr
