"""The cache of shards from S3, with a fetcher that reads local files."""

import contextlib
import multiprocessing
import os
import re
import signal
import time
from itertools import islice
from pathlib import Path

import pytest
from conversation_data import prepared_rows, random_rows
from loader_data import prepared, rows_of
from prepared import manifest_of

import tokenmill
from tokenmill import Loader

pytestmark = [pytest.mark.filterwarnings("error:.*cache"), pytest.mark.usefixtures("fetched")]

FORK = multiprocessing.get_context("fork")
BLOCKS = {"shuffle": "block", "window": 2}
FETCHER = """
import os, signal, struct
while head := os.read(0, 16):
    most, length = struct.unpack("=QQ", head)
    path = os.read(0, length).decode().removeprefix("s3://bucket")
    if "stalled" in path and path.endswith(".bin"):
        os.kill(os.getppid(), signal.SIGUSR1)
        continue
    size = os.path.getsize(path)
    with open(path, "rb") as file, open({log!r}, "a") as log:
        part = file.read(min(most, size))
        if len(part) == size and path.endswith(".bin"):
            print(path, file=log)
    os.write(0, struct.pack("=qq", size, len(part)) + part)
"""


@pytest.fixture
def fetched(cache, tmp_path, monkeypatch):
    """Gives the shards that were fetched whole."""
    log = tmp_path / "fetched"
    monkeypatch.setattr("tokenmill._loader._FETCH_MAIN", FETCHER.format(log=str(log)))
    return lambda: log.read_text().splitlines()


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache") / "text"
    return prepared(folder, documents=150, longest=1000, shard_size=10_000)


def remote(folder, seq_len=512, **options):
    return Loader(f"s3://bucket{folder}", seq_len, 1, **options)


def shard_sizes(folder):
    return [
        sum(
            file["bytes"]
            for file in shard["files"]
            if file["name"].endswith(("bin", "idx", "mask"))
        )
        for shard in manifest_of(folder)["shards"]
    ]


def size_named_in(message):
    return re.search(r'raise cache_size to "(\w+)"', str(message))[1]


def open_copies(cache):
    paths = []
    for link in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            paths.append(str(link.readlink()))
    return [path for path in paths if path.startswith(str(cache)) and ".file" in path]


def test_conversations_packed_across_shards_are_warned_of_at_the_start(tmp_path, fetched):
    chats = prepared_rows(tmp_path / "chats", random_rows("sft", 150), shard_size=4000)
    small = {"cache_size": 6 * max(shard_sizes(chats)), **BLOCKS}
    remote(chats, packing="pad", **small)
    with pytest.warns(UserWarning, match='over and over; pass packing="pad"') as caught:
        remote(chats, **small)
    list(remote(chats, cache_size=size_named_in(caught[0].message), **BLOCKS))
    assert len(fetched()) == len(set(fetched())) == len(shard_sizes(chats))


def test_io_uring_reads_no_further_ahead_than_the_cache_holds(text, fetched):
    loader = remote(text, io="io_uring", prefetch=0, cache_size="70K", **BLOCKS)
    assert rows_of(loader) == rows_of(Loader(text, 512, 1, **BLOCKS))
    assert len(fetched()) == len(set(fetched()))


def test_a_subset_is_warned_of_and_whole_repeats_are_not(text):
    rows, small = len(Loader(text, 512, 1)), {"cache_size": "70K", **BLOCKS}
    remote(text, resample=[2 * rows], **small)
    with pytest.warns(UserWarning, match="with resample, .* fetched twice") as caught:
        remote(text, resample=[rows // 2], **small)
    remote(text, resample=[rows // 2], cache_size=size_named_in(caught[0].message), **BLOCKS)


def test_the_size_named_holds_the_largest_shard(text):
    sizes = shard_sizes(text)
    assert sizes[0] < max(sizes)
    largest = manifest_of(text)["shards"][sizes.index(max(sizes))]["files"][0]["name"]
    with pytest.raises(tokenmill.UsageError, match=f"{Path(largest).stem}: this shard is larger"):
        remote(text, cache_size=1000)


def test_neither_a_forked_child_nor_a_finished_loader_keeps_copies_open(text, cache):
    list(remote(text, prefetch=0))  # So that no download is under way at the fork.
    loader = remote(text, prefetch=0)
    next(iter(loader))
    assert len(open_copies(cache)) > 1
    child = FORK.Process(target=lambda: os._exit(len(open_copies(cache)) > 1))
    child.start()
    child.join()
    assert child.exitcode == 0  # The thread that fetches ahead may have been looking at one.
    list(loader)
    assert not open_copies(cache)


@pytest.mark.parametrize("io", ["auto", "mmap", "io_uring"])
def test_copies_are_private_and_recent_and_may_be_touched_or_spoiled_in_a_run(text, cache, io):
    expected = rows_of(Loader(text, 512, 1, epochs=2))
    list(remote(text))
    loader = remote(text, prefetch=0, io=io, epochs=2)
    rows = rows_of(islice(loader, 20))
    assert (cache / "shards-v1").stat().st_mode & 0o777 == 0o700
    for path in cache.rglob("*.file"):
        assert 0 < time.time() - path.stat().st_mtime < 7200
        path.touch()
    rows += rows_of(islice(loader, 20))
    for path in cache.rglob("*.file"):
        with contextlib.suppress(FileNotFoundError), path.open("r+b") as file:
            file.write(bytes(os.fstat(file.fileno()).st_size))
    failures = []
    while len(rows) < len(expected) and len(failures) <= len(shard_sizes(text)):
        try:
            rows += rows_of(islice(loader, 1))
        except tokenmill.Error as error:  # noqa: PERF203
            failures.append(str(error))
    assert rows == expected
    assert failures
    assert all("which fetches it again" in failure for failure in failures)


def test_a_handler_that_would_wait_for_its_own_threads_download_is_refused(text, tmp_path):
    (tmp_path / "stalled").symlink_to(text)
    other = remote(text)

    def handler(*_):
        for use in (lambda: remote(text), lambda: next(iter(other))):
            with pytest.raises(tokenmill.UsageError, match="a signal's handler can't"):
                use()
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGUSR1, handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            remote(tmp_path / "stalled").trace(0)  # It downloads on this thread alone.
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert rows_of(other) == rows_of(Loader(text, 512, 1))
