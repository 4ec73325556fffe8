"""What goes on around a run or a reader: closed pipes, links, rewrites and exits."""

import gzip
import os
import shlex
import subprocess
import sys

import pytest
from prepared import COMMAND, jsonl, prepare, rejects_in, snapshot, stop_at_the_end, texts_in, write
from tokenizers import Tokenizer, models

import tokenmill


@pytest.fixture
def warned_run(tmp_path):
    """A command that warns before it starts work."""
    path = write(tmp_path / "in.jsonl", jsonl(["one"]))
    arguments = ["prepare", path, path, "-o", tmp_path / "out", "--tokenizer", "bytes"]
    return [*COMMAND, *map(str, arguments)]


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_run_outlives_the_reader_of_its_messages(warned_run, tmp_path, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    subprocess.run(warned_run, stdout=writer, stderr=writer, env=environment, check=True)
    os.close(writer)
    assert texts_in(tmp_path / "out") == ["one"]


def test_run_with_closed_output(warned_run, tmp_path):
    subprocess.run(shlex.join(warned_run) + " >&- 2>&-", shell=True, check=True)
    assert texts_in(tmp_path / "out") == ["one"]


def test_repeats_are_found_through_linked_folders(tmp_path):
    write(tmp_path / "a.jsonl", jsonl(["outer"]))
    write(tmp_path / "real/a.jsonl", jsonl(["inner"]))
    (tmp_path / "real/sub").mkdir()
    (tmp_path / "link").symlink_to("real/sub")
    inputs = [tmp_path / name for name in ("a.jsonl", "link/../a.jsonl", "real/a.jsonl")]
    with pytest.warns(UserWarning, match="given twice"):
        prepare(inputs, tmp_path / "out")
    assert texts_in(tmp_path / "out") == ["outer", "inner"]


def test_script_among_records_is_named(tmp_path):
    write(tmp_path / "in/a.jsonl", jsonl(["one"]))
    write(tmp_path / "in/download.sh", b"echo done\n")
    with pytest.warns(UserWarning, match=r"1 file read as plain text.*download\.sh"):
        prepare(tmp_path / "in", tmp_path / "out")


def test_open_dataset_notices_a_new_run(tmp_path):
    path = write(tmp_path / "in.jsonl", jsonl(["one"]))
    prepare(path, tmp_path / "out")
    data = tokenmill.Dataset(tmp_path / "out")
    prepare(write(path, jsonl(["two"])), tmp_path / "out", overwrite=True)
    with pytest.raises(tokenmill.Error, match="open it anew"):
        data[0]


@pytest.mark.parametrize("call", ["tokenizer.encode('mill ' * 99)", "data[0]"])
def test_exit_while_a_daemon_thread_is_inside(call, tmp_path):
    prepare(write(tmp_path / "in.jsonl", jsonl(["one"])), tmp_path / "out")
    script = (
        "import threading, time, tokenmill\n"
        "tokenizer, data = tokenmill.Tokenizer.load('bytes'), tokenmill.Dataset('out')\n"
        f"def feed():\n  while True: {call}\n"
        f"{call}; threading.Thread(target=feed, daemon=True).start(); time.sleep(0.1)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False).returncode == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_document_that_the_tokenizer_fails_on_is_rejected(tmp_path):
    Tokenizer(models.WordLevel({"a": 0}, unk_token="absent")).save(str(tmp_path / "t.json"))
    path = write(tmp_path / "in.jsonl", (jsonl(["a", "stranger", "a"]) + b"{bad\n") * 3)
    options = {"tokenizer": tmp_path / "t.json", "eos": "none", "shard_size": 2}
    path.write_bytes(gzip.compress(path.read_bytes()))
    with pytest.warns(UserWarning, match="line 2: t.json: `tokenizers` failed"):
        report = prepare(path, tmp_path / "out", **options)
    assert (report["records_read"], report["documents"], report["dropped"]) == (12, 6, {})
    rejects = [(reject["line"], reject["record"]) for reject in rejects_in(tmp_path / "out")]
    assert rejects == [(n, "{bad" if n % 4 == 0 else "stranger") for n in range(2, 13, 2)]

    stop_at_the_end(path, tmp_path / "resumed", **options)
    (tmp_path / "resumed" / "train" / "000000-000003.bin").unlink()
    assert prepare(path, tmp_path / "resumed", **options)["kept_shards"] == 3
    assert snapshot(tmp_path / "resumed") == snapshot(tmp_path / "out")
