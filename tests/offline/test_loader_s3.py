"""The Loader on s3://, against moto."""

import contextlib
import http.client
import http.server
import multiprocessing
import os
import signal
import struct
import threading
import time
from collections import Counter
from itertools import islice
from pathlib import Path

import pytest
from conversation_data import prepared_rows, random_rows
from loader_data import prepared, rows_of
from prepared import manifest_of

import tokenmill
from tokenmill import Dataset, Loader, _remote, _s3_fetch

pytestmark = [pytest.mark.filterwarnings("error:.*cache"), pytest.mark.usefixtures("cache")]

FORK = multiprocessing.get_context("fork")
SHARD_BYTES = 40_000


class Meter(http.server.ThreadingHTTPServer):
    """Stands before moto, counts the bytes that each object gave, and can hold an answer back."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Forwarder)
        self.target = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
        self.given = []
        self.stall_at, self.stalled, self.released = None, threading.Event(), threading.Event()

    def totals(self):
        return sum((Counter({key: size}) for key, size in self.given), Counter())


class Forwarder(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        meter = self.server
        if meter.stall_at and self.path.endswith(meter.stall_at):
            meter.stalled.set()
            meter.released.wait()
            return
        with contextlib.closing(http.client.HTTPConnection(meter.target)) as moto:
            moto.request(self.command, self.path, headers=self.headers)
            answer = moto.getresponse()
            body = answer.read()
        meter.given.append((self.path.split("/", 3)[-1], len(body)))
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            self.send_header(name, value)
        with contextlib.suppress(OSError):
            self.end_headers()
            self.wfile.write(body)

    do_HEAD = do_GET


@pytest.fixture
def meter(s3, monkeypatch):
    with Meter() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture(scope="module")
def upload(s3):
    s3.create_bucket(Bucket="data")

    def put(folder):
        for path in filter(Path.is_file, folder.rglob("*")):
            key = str(path.relative_to(folder.parent))
            s3.put_object(Bucket="data", Key=key, Body=path.read_bytes())
        return f"s3://data/{folder.name}"

    return put


@pytest.fixture(scope="module")
def text(upload, tmp_path_factory):
    """A local folder of ten shards, and its URL."""
    folder = tmp_path_factory.mktemp("s3") / "text"
    prepared(folder, documents=380, longest=1000, shard_size=SHARD_BYTES)
    assert len(manifest_of(folder)["shards"]) == 10
    return folder, upload(folder)


def test_a_job_that_takes_shared_samples_gets_those_of_the_local_folder(text):
    folder, url = text
    first, second = Loader(url, 512, 4, share=True), Loader(url, 512, 4, share=True, io="io_uring")
    assert rows_of(first) == rows_of(second) == rows_of(Loader(folder, 512, 4))
    assert second.stats()["pieces_made"] == 0 < second.stats()["pieces_taken"]


@pytest.mark.parametrize("io", ["auto", "resident", "gpu_queue"])
def test_a_gpu_gets_the_local_folders_batches_through_a_small_cache(text, io, monkeypatch):
    monkeypatch.setenv("TOKENMILL_EMULATE_GPU", "1")
    folder, url = text
    options = {"shuffle": "block", "window": 2}
    remote = Loader(url, 256, 4, cache_size=5 * SHARD_BYTES, device="cuda", io=io, **options)
    assert rows_of(remote) == rows_of(Loader(folder, 256, 4, **options))


def cached_bytes(cache):
    sizes = []
    for path in cache.glob("shards-v1/*"):
        with contextlib.suppress(FileNotFoundError):
            sizes.append(path.stat().st_size)
    return sum(sizes)


def test_a_machines_ranks_fetch_each_shard_once_an_epoch_into_a_small_cache(text, meter, cache):
    folder, url = text
    limit, in_step = 5 * SHARD_BYTES, FORK.Barrier(2, timeout=60)

    def train(rank, io):
        options = {"shuffle": "block", "window": 2, "rank": rank, "world_size": 2}
        remote = Loader(url, 32, 4, cache_size=limit, io=io, **options)
        for batch, expected in zip(remote, Loader(folder, 32, 4, **options), strict=True):
            assert rows_of([batch]) == rows_of([expected])
            if remote.step % 8 == 0:
                assert cached_bytes(cache) <= limit
                in_step.wait()

    ranks = [FORK.Process(target=train, args=pair) for pair in enumerate(["auto", "io_uring"])]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join()
    assert [rank.exitcode for rank in ranks] == [0, 0]
    given = meter.totals()
    for path in [*folder.glob("train/*.bin"), *folder.glob("train/*.idx")]:
        # Besides, its start is fetched for the row that runs into it from the shard before.
        extra = given[f"train/{path.name}"] - path.stat().st_size
        assert 0 <= extra <= (2 * 64 if path.suffix == ".bin" else 34 + 4 * 64)


def test_sharing_reads_no_further_ahead_than_the_cache_holds(text, meter):
    folder, url = text
    options = {"shuffle": "block", "window": 2}
    remote = Loader(url, 512, 4, cache_size=5 * SHARD_BYTES, share=True, **options)
    assert rows_of(remote) == rows_of(Loader(folder, 512, 4, **options))
    given = meter.totals()
    for path in folder.glob("train/*.bin"):
        assert given[f"train/{path.name}"] < 1.2 * path.stat().st_size + 2048


def test_chats_splits_and_traces_are_those_of_local_folders_and_states_carry_over(
    upload, text, tmp_path
):
    chats = prepared_rows(tmp_path / "chats", random_rows("sft", 40), val_fraction=0.5)

    def mixed(text, chats):
        return Loader({Dataset(chats, split="val"): 1, text: 2}, 512, 2, steps=12)

    local, remote = mixed(text[0], chats), mixed(text[1] + "/", upload(chats))
    list(islice(local, 3))
    remote.load_state_dict(local.state_dict())
    assert rows_of(remote) == rows_of(local)
    assert [span[5:] for span in remote.trace(5)] == [span[5:] for span in local.trace(5)]
    assert all(span.shard.startswith("s3://data/") for span in remote.trace(5))
    with pytest.raises(tokenmill.UsageError, match="only a Loader reads a Dataset on S3"):
        len(Dataset(text[1]))


def test_too_small_a_cache_is_named_with_the_size_that_would_do(text):
    folder, url = text
    with pytest.warns(UserWarning, match=r'over and over; pass shuffle="block", or .* to "3\d\dK"'):
        loader = Loader(url, 32, 1, cache_size="100K", prefetch=0, steps=6)
    assert rows_of(loader) == rows_of(Loader(folder, 32, 1, steps=6))
    with pytest.raises(tokenmill.UsageError, match=r'larger than the cache; raise .* to "\d\dK"'):
        Loader(url, 32, 1, cache_size="30K")


def test_a_killed_download_blocks_nobody_and_damage_is_found(s3, upload, meter, cache, tmp_path):
    folder = prepared(tmp_path / "small", documents=30, shard_size=2000)
    url, name = upload(folder), "train/" + min(folder.glob("train/*.bin")).name
    expected = rows_of(Loader(folder, 32, 1, shuffle="none"))
    meter.stall_at = name
    victim = FORK.Process(target=lambda: list(Loader(url, 32, 1, shuffle="none")))
    victim.start()
    assert meter.stalled.wait(60)
    lists = Path(f"/proc/{victim.pid}/task").glob("*/children")
    (fetcher,) = (pid for path in lists for pid in path.read_text().split())
    assert list(cache.rglob("*.partial"))

    # Meanwhile another waits for that download, until a signal's handler stops it.
    meter.stall_at, states = None, []
    loader = Loader(url, 32, 1, shuffle="none")

    def save_and_stop(*_):
        states.append(loader.state_dict())
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, save_and_stop)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    with pytest.raises(KeyboardInterrupt):
        next(iter(loader))
    signal.signal(signal.SIGALRM, before)
    assert states == [loader.state_dict()]

    victim.kill()
    victim.join()
    assert rows_of(loader) == expected
    assert not list(cache.rglob("*.partial"))
    deadline = time.monotonic() + 10
    while is_running(fetcher):
        assert time.monotonic() < deadline
        time.sleep(0.01)

    # A copy that was written to is fetched again, and so finds the damage to the object.
    for path in cache.rglob("*.file"):
        path.write_bytes(bytes(path.stat().st_size))
    content = (folder / name).read_bytes()
    s3.put_object(Bucket="data", Key=f"small/{name}", Body=b"b" * 2 + content[2:])
    again = Loader(url, 32, 1, shuffle="none")
    with pytest.raises(tokenmill.Error, match=f"^{url}/{name}: it is damaged.* its checksum"):
        next(iter(again))
    s3.put_object(Bucket="data", Key=f"small/{name}", Body=content)
    assert rows_of(again) == expected


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def test_a_missing_folder(upload):
    with pytest.raises(tokenmill.Error, match=r"^s3://data/no/manifest\.json: .* doesn't exist"):
        Loader("s3://data/no", 32, 1)


def test_a_large_object_comes_in_parts_and_a_short_one_is_asked_for_again(text, monkeypatch):
    path = min(text[0].glob("train/*.bin"))
    url, cut = f"{text[1]}/train/{path.name}", {3000, 27000}
    system = _remote.filesystem(url)[0]

    class Flaky:
        info = staticmethod(system.info)

        def cat_file(self, path, start, end):
            is_cut = start in cut
            cut.discard(start)
            return system.cat_file(path, start=start, end=end - is_cut)

    monkeypatch.setattr(_remote, "filesystem", lambda url: (Flaky(), url))
    monkeypatch.setattr(_remote, "FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setattr(_s3_fetch, "PART_BYTES", 3000)
    size, *messages = _s3_fetch._answer(url, 31000)
    assert struct.unpack("q", size) == (path.stat().st_size,)
    assert b"".join(messages[1::2]) == path.read_bytes()[:31000]
    assert not cut
