"""The `tokenmill` command as a process: what it prints, and how it ends."""

import json
import os
import pty
import select
import signal
import subprocess
import time

import pytest
import zstandard
from prepared import COMMAND, cli, jsonl, prepare, texts_in, write

import tokenmill


@pytest.fixture
def small(tmp_path):
    return write(tmp_path / "in.jsonl", jsonl(["one", "two \x1b[2J\x9b", "three " * 100]))


@pytest.fixture
def endless(tmp_path):
    """Starts a run that commits a shard at once, and then reads blank lines for minutes."""
    start = zstandard.compress(jsonl(["a" * 100] * 3))
    path = write(tmp_path / "in.zst", start + zstandard.compress(b"\n" * (64 << 20)) * 1000)
    arguments = ["prepare", path, "-o", tmp_path / "out", "--tokenizer", "bytes"]
    processes = []

    def launch(*flags, **options):
        command = [*COMMAND, *map(str, arguments), "--shard-size", "300", *flags]
        processes.append(subprocess.Popen(command, **options))
        deadline = time.monotonic() + 30
        while not any(tmp_path.glob("out/.unfinished/*.commit")):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return processes[-1]

    yield launch
    for process in processes:
        process.kill()
        process.communicate()


def test_prepare_then_inspect(small, tmp_path):
    out = tmp_path / "out"
    prepared = cli("prepare", small, "-o", out, "--tokenizer", "bytes")
    assert (prepared.returncode, prepared.stderr) == (0, "")
    shown = cli("inspect", out).stdout
    for row in ("documents  3", "BOS        none", "EOS        '<|endoftext|>'"):
        assert row in prepared.stdout
        assert row in shown
    assert "Document 1 (in.jsonl, line 2; 11 tokens)\n  two \\x1b[2J\\x9b" in shown
    assert shown.endswith("[...]\n")
    (last,) = json.loads(cli("inspect", out, "2", "--json").stdout)["shown"]
    assert last["text"] == "three " * 100 + "<|endoftext|>"
    assert cli("inspect", out, "3").returncode == 2
    assert cli("inspect", tmp_path).returncode == 1


def test_prepare_imports_nothing_heavy(small, tmp_path):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = cli("prepare", small, "-o", tmp_path / "out", "--tokenizer", "bytes", env=environment)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "tokenmill._native" in imported
    assert not imported & {"numpy", "rich", "huggingface_hub", "tokenizers"}


@pytest.mark.parametrize(
    "flags",
    [
        "--workers 0",
        "--shard-size big",
        "--shard-size nan",
        "--max-rejects 5",
        "--max-rejects 101%",
        "--on-bad-file ignore",
        "--runner fast",
        "--runner single --workers 2",
        "--eos <no-such-token>",
    ],
)
def test_wrong_usage(flags, small, tmp_path):
    result = cli("prepare", small, "-o", tmp_path / "out", "--tokenizer", "bytes", *flags.split())
    assert result.returncode == 2
    assert flags.split()[0] in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("runner", ["threads", "single"])
def test_ctrl_c_stops_a_run_and_leaves_it_unfinished(runner, endless, small, tmp_path):
    process, out = endless("--runner", runner, stderr=subprocess.PIPE), tmp_path / "out"
    with pytest.raises(tokenmill.Error, match="another run is writing"):
        prepare(small, out, overwrite=True)
    process.send_signal(signal.SIGINT)
    said = process.communicate(timeout=2)[1]
    assert said == b"tokenmill: interrupted; the same command goes on from here\n"
    assert process.returncode == 130

    with pytest.raises(tokenmill.Error, match="not finished"):
        tokenmill.Dataset(out)
    with pytest.raises(tokenmill.Error, match="other inputs or options"):
        prepare(small, out)
    prepare(small, out, overwrite=True)
    assert len(texts_in(out)) == 3


def test_a_terminal_gets_a_progress_bar(endless):
    ours, theirs = pty.openpty()
    process = endless(stderr=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "100"})
    drawn, deadline = b"", time.monotonic() + 30
    while not all(part in drawn for part in (b"%", b"B/s", b"tokens", b"left")):
        assert time.monotonic() < deadline, drawn
        if select.select([ours], [], [], 1)[0]:
            drawn += os.read(ours, 65536)
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=5) == 130
    assert b"\x1b[?25h" in os.read(ours, 65536), "the cursor is shown again"
    os.close(ours)
    os.close(theirs)
