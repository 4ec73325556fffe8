"""The Loader's ways of reading files. The other tests of the Loader hold "auto" to an oracle."""

import multiprocessing
import os
import pickle
import random
import resource
import signal
from collections import Counter
from itertools import islice
from pathlib import Path

import pytest
from conversation_data import prepared_rows, random_rows
from loader_data import PACKINGS, prepared, random_documents, rows_of, write_llmc, write_megatron
from prepared import manifest_of
from system_calls import refusing

import tokenmill._loader
from tokenmill import Loader

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*(drops the ends of documents|don't fit a row)"),
    pytest.mark.filterwarnings("error:.*(pread|page cache)"),  # Or it isn't that path.
    pytest.mark.usefixtures("cache"),
]

PATHS = ["mmap", "pread", "io_uring"]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    root = tmp_path_factory.mktemp("storage")
    text = {"documents": 80, "longest": 900, "shard_size": 15000}
    return {
        "text": prepared(root / "text", **text),
        "llmc": prepared(root / "llmc", format="llmc", **text),
        "sft": prepared_rows(root / "sft", random_rows("sft", 60), shard_size=6000),
        "dpo": prepared_rows(root / "dpo", random_rows("dpo", 40), shard_size=9000),
        "sentences": write_megatron(root / "theirs", random_documents(300), "int64", sentence=7),
        "markers": write_llmc(root / "theirs_llmc.bin", [50256, *range(99)] * 90),
    }


@pytest.mark.parametrize("shuffle", ["global", "block", "none"])
@pytest.mark.parametrize("name", ["text", "llmc", "sft", "dpo", "sentences", "markers"])
def test_every_path_gives_the_same_batches_and_resumes_anothers_state(sources, name, shuffle):
    rng = random.Random(name + shuffle)
    for packing in PACKINGS[name == "dpo" :]:
        options = {"shuffle": shuffle, "window": 2, "packing": packing, "epochs": 2}
        options |= {"drop_last": False, "shift_labels": rng.random() < 0.5}
        # Among them rows of whole pages, and a batch that is deeper than the queue.
        shape = (sources[name], *rng.choice([(200, 150), (333, 3), (2048, 2)]))
        expected = list(Loader(*shape, **options))
        for path in PATHS:
            threads = {"threads": rng.randint(1, 3), "prefetch": rng.choice([0, 4])}
            first = Loader(*shape, io=path, **options, **threads)
            batches = list(islice(first, rng.randrange(len(expected))))
            second = Loader(*shape, io=rng.choice(PATHS), **options)
            second.load_state_dict(first.state_dict())
            assert as_bytes([*batches, *second]) == as_bytes(expected)
            assert as_bytes([*batches, *first]) == as_bytes(expected)


def as_bytes(batches):
    return [{name: values.tobytes() for name, values in batch.items()} for batch in batches]


@pytest.mark.parametrize("path", PATHS)
def test_samples_forks_and_copies_go_on_with_reads_in_flight(sources, path):
    expected = rows_of(Loader(sources["text"], 64, 1))
    loader = Loader(sources["text"], 64, 1, io=path)
    assert loader.samples()[7]["labels"].tolist() == expected[7]["labels"]
    assert rows_of(islice(loader, 3)) == expected[:3]

    def check():
        assert loader.samples()[9]["labels"].tolist() == expected[9]["labels"]
        assert rows_of(loader) == expected[3:]

    child = multiprocessing.get_context("fork").Process(target=check)
    child.start()
    assert rows_of(pickle.loads(pickle.dumps(loader))) == expected[3:]
    check()
    child.join()
    assert child.exitcode == 0


def test_each_path_is_the_one_taken(tmp_path):
    shard = str(write_llmc(tmp_path / "a.bin", range(60000)))

    def signs(path):
        loader = Loader(shard, 64, 1, io=path)
        next(iter(loader))
        return shard in Path("/proc/self/maps").read_text(), has_direct_handle(shard)

    assert signs("mmap") == (True, False)
    assert signs("pread") == (False, False)
    assert signs("io_uring") == (False, True)


def has_direct_handle(path):
    handles = (link for link in Path("/proc/self/fd").iterdir() if str(link.resolve()) == path)
    infos = (Path("/proc/self/fdinfo", link.name).read_text() for link in handles)
    return any(int(info.split("flags:")[1].split()[0], 8) & os.O_DIRECT for info in infos)


@pytest.mark.parametrize(
    ("refused", "message"),
    [
        ("ring", r"io_uring is refused here \(Operation not permitted\), so .* with pread"),
        ("enter", r"io_uring is refused here \(Function not implemented\)"),
        ("direct", r"\.bin: O_DIRECT is refused for it \(Invalid argument\)"),
    ],
)
def test_a_refusal_gives_one_warning_and_the_same_batches(sources, refused, message):
    with pytest.warns(UserWarning, match=message) as caught:
        rows = refusing(refused, lambda: rows_of(Loader(sources["text"], 64, 4, io="io_uring")))
    assert len(caught) == 1
    assert rows == rows_of(Loader(sources["text"], 64, 4))


def test_mmap_gives_way_where_a_lost_page_would_end_the_process(sources):
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGBUS])
    try:
        with pytest.warns(UserWarning, match="can't be read by mmap .*SIGBUS is blocked"):
            rows = rows_of(Loader(sources["text"], 64, 4, io="mmap"))
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    assert rows == rows_of(Loader(sources["text"], 64, 4))


@pytest.mark.parametrize("path", PATHS)
def test_a_file_that_shrinks_is_an_error_after_only_right_batches(tmp_path, path):
    shard = write_llmc(tmp_path / "a.bin", range(60000))
    expected = rows_of(Loader(shard, 64, 1))
    loader = Loader(shard, 64, 1, io=path)
    batches = list(islice(loader, 2))
    os.truncate(shard, 5000)
    with pytest.raises(tokenmill.Error, match=r"a\.bin: it changed after the Loader was made"):
        batches.extend(loader)
    assert rows_of(batches) == expected[: loader.step]


# The real downloader, on a folder in place of S3. It logs the files that it gives whole.
FETCH_FROM_FOLDER = """
import os, fsspec, tokenmill._s3_fetch as fetch
def logged(url, most, answer=fetch._answer):
    if most == os.path.getsize(url[len("s3://bucket"):]):
        with open({log!r}, "a") as log:
            print(url, file=log)
    return answer(url, most)
fetch._remote.filesystem = lambda url: (fsspec.filesystem("file"), url[len("s3://bucket"):])
fetch._answer = logged
fetch.serve()
"""


@pytest.fixture
def fetch_log(tmp_path, monkeypatch):
    log = tmp_path / "log"
    monkeypatch.setattr(tokenmill._loader, "_FETCH_MAIN", FETCH_FROM_FOLDER.format(log=str(log)))
    return log


@pytest.mark.filterwarnings("error:.*cache")
@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("llmc", {"shuffle": "block", "shift_labels": True, "io": "mmap"}),
        ("text", {"shuffle": "none", "drop_last": False}),
        ("text", {"shuffle": "block", "packing": "pad", "threads": 2}),
        ("sft", {"shuffle": "block", "packing": "concat"}),
        ("dpo", {"shuffle": "block"}),
    ],
)
def test_a_small_cache_gives_the_local_batches_with_one_fetch_an_epoch(
    tmp_path, fetch_log, task, options
):
    folder = tmp_path / "out"
    if task in ("sft", "dpo"):
        prepared_rows(folder, random_rows(task, 300 if task == "sft" else 150), shard_size=12000)
    else:
        prepared(folder, 1000, shard_size=12000, format="llmc" if task == "llmc" else "megatron")
    shards = manifest_of(folder)["shards"]
    assert len(shards) > 6
    limit = 3 * max(sum(file["bytes"] for file in shard["files"]) for shard in shards)
    seq_len = 400 if task == "dpo" else 50
    options = options | {"window": 1, "epochs": 2}
    remote = Loader(f"s3://bucket{folder}", seq_len, 2, cache_size=limit, **options)
    assert as_bytes(remote) == as_bytes(Loader(folder, seq_len, 2, **options))
    fetches = Counter(url for url in fetch_log.read_text().split() if url.endswith(".bin"))
    assert (len(fetches), max(fetches.values())) == (len(shards), 2)


@pytest.mark.usefixtures("fetch_log")
def test_conversations_packed_across_more_shards_than_fit_give_a_warning(tmp_path):
    folder = prepared_rows(tmp_path / "out", random_rows("sft", 100), shard_size=6000)
    options = {"shuffle": "block", "window": 1, "steps": 8}
    with pytest.warns(UserWarning, match='fetched over and over; pass packing="pad"'):
        batches = as_bytes(Loader(f"s3://bucket{folder}", 400, 2, cache_size="28K", **options))
    assert batches == as_bytes(Loader(folder, 400, 2, **options))


@pytest.mark.usefixtures("fetch_log")
def test_evicting_what_another_loader_is_reading_gives_a_warning(sources):
    other = Loader(f"s3://bucket{sources['text']}", 512, 1, epochs=2)
    list(islice(other, len(other) // 2))
    with pytest.warns(UserWarning, match="no room for all the shards that this machine's loaders"):
        list(Loader(f"s3://bucket{sources['llmc']}", 512, 1, shuffle="none", cache_size="40K"))


def test_a_deep_queue_stays_within_the_limit_on_file_handles(tmp_path):
    folder = prepared(tmp_path / "many", documents=150, shard_size=200)
    expected = rows_of(Loader(folder, 16, 64))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (2 * len(os.listdir("/proc/self/fd")) + 90, limits[1])
    )
    try:
        assert rows_of(Loader(folder, 16, 64, io="io_uring")) == expected
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"io": "aio"}, 'io must be one of "auto", "mmap", "pread", "io_uring", .*not \'aio\''),
        ({"cache_size": "lots"}, 'cache_size must be a number of bytes, or a size such as "64G"'),
        ({"cache_size": 0}, "cache_size must be from 1"),
        ({"sources": "gs://bucket/out"}, "gs://bucket/out: a prepared folder is local or s3://"),
        ({"sources": "s3://key:secret@bucket/out?token"}, "^s3://bucket/out: .* no credentials"),
    ],
)
def test_wrong_arguments(sources, arguments, message):
    with pytest.raises(tokenmill.UsageError, match=message):
        Loader(**{"sources": sources["text"], "seq_len": 8, "batch_size": 1} | arguments)
