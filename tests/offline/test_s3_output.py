"""-o s3://, against moto."""

import contextlib
import json
import os
import random
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest
from prepared import COMMAND, cli, jsonl, prepare, random_texts, snapshot, write

import tokenmill
from tokenmill import _s3_lease
from tokenmill._s3_folder import S3Folder

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

OPTIONS = {"shard_size": "100K", "val_fraction": 0.1}
LOCK = "out/.tokenmill-lock"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    data = jsonl(random_texts(300)) + b"{bad\n"
    return write(tmp_path_factory.mktemp("corpus") / "in.jsonl", data)


@pytest.fixture(scope="module")
def expected(corpus):
    prepare(corpus, corpus.parent / "local", **OPTIONS)
    return snapshot(corpus.parent / "local")


def keys_in(s3, bucket, prefix="out/"):
    listed = s3.list_objects_v2(Bucket=bucket, Prefix=prefix).get("Contents", [])
    return [item["Key"] for item in listed]


def stored(s3, bucket):
    keys = (key for key in keys_in(s3, bucket) if key != "out/report.json")
    return {key[4:]: s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}


def start(corpus, bucket, *more, **popen):
    flags = ["--tokenizer=bytes", "--shard-size=100K", "--val-fraction=0.1", *map(str, more)]
    command = [*COMMAND, "prepare", corpus, "-o", f"s3://{bucket}/out", *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **popen)


class Relay:
    """Stands between the client and moto, and drops or stalls connections."""

    def __init__(self, drop_share=0.0):
        self.target = int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2])
        self.listener = socket.create_server(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.environment = os.environ | {"AWS_ENDPOINT_URL": url}
        self.drop_share, self.dropped, self.rng = drop_share, 0, random.Random(0)
        self.stall_at, self.stalled = None, threading.Event()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            client = self.listener.accept()[0]
            server = socket.create_connection(("127.0.0.1", self.target))
            for ends in ((client, server), (server, client)):
                threading.Thread(target=self.pump, args=ends, daemon=True).start()

    def pump(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if self.stall_at and self.stall_at in data:
                    self.stalled.set()
                    time.sleep(30)
                if self.rng.random() < self.drop_share:
                    self.dropped += 1
                    sink.sendall(data[: len(data) // 2])
                    break
                sink.sendall(data)
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def test_the_bytes_are_those_of_a_local_run(s3, bucket, corpus, expected, tmp_path):
    url = f"s3://{bucket}/out/"
    s3.put_object(Bucket=bucket, Key="out/", Body=b"")
    s3.put_object(Bucket=bucket, Key="outside", Body=b"other")
    prepare(corpus, url, tmp_dir=tmp_path, **OPTIONS)
    assert stored(s3, bucket) == expected | {"": b""}
    assert not list(tmp_path.iterdir())
    assert prepare(corpus, url, **OPTIONS)["already_finished"]
    with pytest.raises(tokenmill.Error, match=r"--val-fraction was 0\.1 and is now 0;"):
        prepare(corpus, url, shard_size="100K")
    s3.put_object(Bucket=bucket, Key="out/notes.txt", Body=b"mine")
    prepare(corpus, url, overwrite=True)
    assert not keys_in(s3, bucket, "out/val/")
    assert {"outside", "out/notes.txt"} < set(keys_in(s3, bucket, ""))


def test_a_killed_run_goes_on_at_once(s3, bucket, corpus, expected, tmp_path):
    relay = Relay()
    relay.stall_at = b"PUT /%s/out/train/000001-000000.idx" % bucket.encode()
    with start(corpus, bucket, "--workers=1", "--tmp-dir", tmp_path, env=relay.environment) as run:
        assert relay.stalled.wait(60)
        with pytest.raises(tokenmill.Error, match="another run is writing here"):
            prepare(corpus, f"s3://{bucket}/out", overwrite=True)
        run.kill()
    assert list(tmp_path.iterdir())
    s3.create_multipart_upload(Bucket=bucket, Key="out/train/000001-000000.bin")
    s3.create_multipart_upload(Bucket=bucket, Key="out/video.mp4")

    assert prepare(corpus, f"s3://{bucket}/out", tmp_dir=tmp_path, **OPTIONS)["kept_shards"] > 0
    assert stored(s3, bucket) == expected
    assert not list(tmp_path.iterdir())
    uploads = s3.list_multipart_uploads(Bucket=bucket)["Uploads"]
    assert [upload["Key"] for upload in uploads] == ["out/video.mp4"]


def test_ctrl_c_does_not_wait_for_an_upload(s3, bucket, corpus):
    relay = Relay()
    relay.stall_at = b"/out/train/000001-000000.bin"
    with start(corpus, bucket, env=relay.environment) as run:
        assert relay.stalled.wait(60)
        run.send_signal(signal.SIGINT)
        assert run.wait(20) == 130
        assert b"Traceback" not in run.stderr.read()


def test_dropped_connections_change_nothing(s3, bucket, corpus, expected):
    relay = Relay(drop_share=0.015)
    with start(corpus, bucket, env=relay.environment) as run:
        assert run.wait() == 0, run.stderr.read()
    assert relay.dropped > 0
    assert stored(s3, bucket) == expected


def test_a_large_shard_goes_up_in_parts(s3, bucket, tmp_path):
    path = write(tmp_path / "in.jsonl", jsonl(["a" * 1000] * 18_000))
    prepare(path, tmp_path / "local")
    prepare(path, f"s3://{bucket}/out")
    assert stored(s3, bucket) == snapshot(tmp_path / "local")
    assert "-" in s3.head_object(Bucket=bucket, Key="out/train/000000-000000.bin")["ETag"]


@pytest.mark.parametrize(
    "options", [{"format": "llmc", "merge": True}, {"format": "parquet", "merge": True}]
)
def test_convert(options, s3, bucket, corpus, expected, tmp_path):
    source, url = corpus.parent / "local", f"s3://{bucket}/out"
    tokenmill.convert(source, tmp_path / "local", **options)
    tokenmill.convert(source, url, **options)
    assert stored(s3, bucket) == snapshot(tmp_path / "local")
    with pytest.raises(tokenmill.Error, match="holds an earlier run"):
        tokenmill.convert(source, url, **options)
    with pytest.raises(tokenmill.Error, match="copy it there first"):
        tokenmill.convert(url, tmp_path / "back", **options)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_conversion_starts_again(stop, s3, bucket, corpus, expected, tmp_path):
    source, url = corpus.parent / "local", f"s3://{bucket}/out"
    relay = Relay()
    relay.stall_at = b"PUT /%s/out/train/000001-000000.ends" % bucket.encode()
    command = [*COMMAND, "convert", source, "-o", url, "--format=llmc"]
    with subprocess.Popen(command, env=relay.environment, stderr=subprocess.PIPE) as run:
        assert relay.stalled.wait(60)
        run.send_signal(stop)
        assert run.wait(20) in (130, -signal.SIGKILL)
        assert b"Traceback" not in run.stderr.read()
    assert "out/manifest.json" not in keys_in(s3, bucket)

    tokenmill.convert(source, url, merge=True)
    tokenmill.convert(source, tmp_path / "local", merge=True)
    assert stored(s3, bucket) == snapshot(tmp_path / "local")


def test_another_machine_holds_the_folder_until_its_lease_ends(s3, bucket, corpus, monkeypatch):
    theirs = json.dumps({"token": "theirs", "machine": "elsewhere", "pid": 2**22})
    s3.put_object(Bucket=bucket, Key=LOCK, Body=theirs)
    with pytest.raises(tokenmill.Error, match="another run is writing here"):
        prepare(corpus, f"s3://{bucket}/out")
    assert keys_in(s3, bucket) == [LOCK]

    monkeypatch.setattr(_s3_lease, "EXPIRY_SECONDS", -5)
    folder = S3Folder(f"s3://{bucket}/out")
    folder.lock()
    s3.put_object(Bucket=bucket, Key=LOCK, Body=theirs)
    monkeypatch.setattr(_s3_lease, "RENEW_SECONDS", 0)
    with pytest.raises(OSError, match="another run has taken the folder over"):
        folder.remove(f"s3://{bucket}/out/manifest.json")
    folder.unlock()
    assert keys_in(s3, bucket) == [LOCK]


def test_wrong_places_are_named(s3, bucket, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    s3.put_object(Bucket=bucket, Key="used/data.csv", Body=b"")
    for out, message in [
        ("s3://no-such-bucket/out", "s3://no-such-bucket/out: .*create the bucket"),
        (f"s3://{bucket}/used", "holds other files, such as data.csv"),
        (f"S3://{bucket}/out", "a local folder or s3://"),
        ("https://127.0.0.1/out", "a local folder or s3://"),
        (Path(f"s3://{bucket}/out"), "given as a str"),
    ]:
        with pytest.raises(tokenmill.Error, match=message):
            prepare(corpus, out)
    assert not list(tmp_path.iterdir())
    keyless = {name: value for name, value in os.environ.items() if "ACCESS_KEY" not in name}
    result = cli("prepare", corpus, "-o", f"s3://{bucket}/out", "--tokenizer=bytes", env=keyless)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "check the AWS credentials" in result.stderr
