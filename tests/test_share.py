"""Jobs that share get what they would get alone, whatever becomes of the others."""

import json
import os
import random
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import islice

import numpy as np
import pytest
import sharing
from conversation_data import prepared_rows, random_rows
from loader_data import prepared, random_documents, rows_of, write_llmc, write_megatron
from prepared import jsonl, random_texts, write
from sharing import joined_folders, open_job, rows_in

import tokenmill
from tokenmill import Loader

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*(repeated more than|don't fit a row)"),
    pytest.mark.filterwarnings("error:share=True"),
    pytest.mark.usefixtures("cache"),
]
KINDS = ["loader", "stream"]


@pytest.fixture
def data(tmp_path):
    """Each test's differs, since tests that run at once would share too."""
    seed = str(tmp_path)
    raw = write(tmp_path / "raw.jsonl", jsonl(random_texts(300, seed)))
    return {"stream": str(raw), "loader": str(prepared(tmp_path / "out", 100, seed=seed))}


def made_by(batches):
    return batches.stats()["pieces_made"]


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_second_job_with_another_batch_size_makes_nothing(data, kind, masked):
    def job(batch_size, **options):
        return open_job(kind, data[kind], batch_size, masked=masked, stop="repeat", **options)

    expected = rows_in(islice(job(100), 15))
    first, second = job(60, share=True), job(7, share=True, threads=2)
    assert rows_in(islice(first, 50))[:1500] == expected
    assert rows_in(islice(second, 200)) == expected[:1400]
    assert made_by(first) > made_by(second) == 0 < second.stats()["pieces_taken"]
    alone = job(5)
    alone.load_state_dict(second.state_dict())
    assert rows_in(islice(alone, 20)) == expected[1400:]


def random_options(rng):
    """Few values each, so that jobs often differ in one alone."""
    choices = {
        "seed": [0, 1],
        "shuffle": ["global", "none"],
        "packing": [None, "pad"],
        "shift_labels": [False, True],
        "fields": [["input_ids"], ["input_ids", "labels"], ["input_ids", "labels", "cu_seqlens"]],
        "drop_last": [True, False],
        "epochs": [1, 2, 40],
        "io": ["mmap", "pread", "io_uring"],
        "prefetch": [4, 0],
        "batch_size": [30, 7, 1100],
        "seq_len": [200, 150],
    }
    usual = {name: values[0] for name, values in choices.items()}
    changed = {name: rng.choice(choices[name]) for name in rng.sample(list(choices), 3)}
    rank, world_size = rng.choice([(0, 1), (0, 1), (0, 2), (1, 2), (1, 3)])
    return usual | changed | {"rank": rank, "world_size": world_size}


def assert_same(shared, alone):
    for ours, expected in zip(shared, alone, strict=True):
        assert ours.keys() == expected.keys()
        assert all(np.array_equal(ours[name], expected[name]) for name in ours)


@pytest.mark.filterwarnings("ignore:.*(drops the ends|has no step)")
@pytest.mark.parametrize("task", ["mixture", "sft", "dpo"])
def test_loaders_with_any_settings_side_by_side(task, tmp_path):
    rng = random.Random(task)
    if task == "mixture":
        megatron = write_megatron(tmp_path / "other", random_documents(300), "uint16")
        sources = [prepared(tmp_path / "out", 100, longest=400), megatron]
    else:
        sources = [prepared_rows(tmp_path / task, random_rows(task, 60), shard_size=6000)]
    jobs = []
    for _ in range(40):
        options = random_options(rng)
        if task == "mixture" and rng.random() < 0.4:
            options["schedule"] = {rng.choice([0, 2]): [1, rng.choice([1, 3])]}
        pair = [Loader(sources, share=share, **options) for share in (True, False)]
        epoch, skipped = rng.choice([0, 0, 1]), rng.choice([0, 0, 1])
        for loader in pair:
            loader.set_epoch(epoch)
            loader.skip(skipped)
        assert_same(*pair)
        jobs.append(pair[0])
    assert any(job.stats()["pieces_taken"] for job in jobs)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_streams_that_differ_in_anything_share_nothing(data):
    variants = [{}, {"seed": 1}, {"seq_len": 65}, {"packing": "pad"}, {"shift_labels": True}]
    variants += [{"window": 2}, {"buffer_tokens": 9000}, {"normalize": "lower"}, {"strict": True}]
    variants += [{"rank": rank, "world_size": 2} for rank in (0, 1)]
    variants += [{"stages": [lambda texts: texts], "share_key": key} for key in "ab"]
    jobs = [open_job("stream", data["stream"], 9, steps=20, share=True, **v) for v in variants]
    for job, variant in zip(jobs, variants, strict=True):
        assert_same(job, open_job("stream", data["stream"], 9, steps=20, **variant))
        assert job.stats()["pieces_taken"] == 0


@pytest.mark.parametrize("kind", KINDS)
def test_files_that_differ_only_where_no_fingerprint_looks(kind, tmp_path):
    path = tmp_path / ("in.jsonl" if kind == "stream" else "in.bin")
    if kind == "stream":
        write(path, jsonl(["a" * 999] * 200))
    else:
        write_llmc(path, [ord("a")] * 100_000)
    options = {"shard_size": "1M"} if kind == "stream" else {}
    first = open_job(kind, path, 50, share=True, **options)
    before = rows_in(first)
    copy = shutil.copy2(path, tmp_path / f"copy{path.suffix}")
    for changed in (copy, path):
        times = path.stat().st_atime_ns, path.stat().st_mtime_ns + (changed == path)
        with open(changed, "r+b") as file:
            file.seek(10_500)
            file.write(b"b" if changed == path else b"c")
        os.utime(changed, ns=times)
        after = rows_in(open_job(kind, changed, 50, share=True, **options))
        assert after == rows_in(open_job(kind, changed, 50, **options)) != before


def test_an_edited_copy_of_a_folder_shares_nothing_with_it(out, tmp_path):
    prepared(out, documents=30, longest=60_000, seed=str(out), shard_size="1G")
    (shard,) = shutil.copytree(out, tmp_path / "copy").glob("train/*.bin")
    assert shard.stat().st_size > 2**20  # A smaller one would fail its checksum.
    shard.write_bytes(shard.read_bytes().replace(b"a", b"z"))
    edited, sound = (Loader(path, 64, 4, steps=3, share=True) for path in (tmp_path / "copy", out))
    assert rows_in(edited) != rows_in(sound) == rows_in(Loader(out, 64, 4, steps=3))


def test_a_daemon_thread_may_be_in_a_shared_transform_at_exit(data):
    program = """if True:
        import sys, threading, time, tokenmill
        entered = threading.Event()
        def endless(sample):
            entered.set()
            while True: time.sleep(0.001)
        class SlowExit:
            def __del__(self, sleep=time.sleep): sleep(0.2)
        sys.slow_exit = SlowExit()
        loader = tokenmill.Loader(sys.argv[1], 8, 1, transform=endless, share=True, share_key="a")
        threading.Thread(target=list, args=[loader], daemon=True).start()
        entered.wait()
    """
    subprocess.run([sys.executable, "-c", program, data["loader"]], check=True, timeout=60)


def test_a_fault_comes_at_the_step_that_it_would_alone(out):
    prepared(out, 200)
    sorted(out.glob("train/*.bin"))[-2].unlink()
    steps = []
    for share in (False, True):
        loader = Loader(out, 16, 2, shuffle="none", share=share)
        with pytest.raises(tokenmill.Error, match=r"\.bin"):
            rows_of(loader)
        steps.append(loader.step)
    assert steps[0] == steps[1] > 100


def test_a_job_that_only_takes_gets_the_warnings_and_counts(tmp_path):
    path = write(tmp_path / "in.jsonl", jsonl(random_texts(200)) + b"{broken\n")
    streams = [open_job("stream", path, 4, share=True) for _ in range(2)]
    loaders = [Loader(prepared(tmp_path / "out"), 9, 4, packing="pad", share=True)]
    loaders.append(Loader(tmp_path / "out", 9, 4, packing="pad", share=True))
    for jobs, message in ((streams, "bad records are left out"), (loaders, "drops the ends")):
        for job in jobs:
            with pytest.warns(UserWarning, match=message):
                rows_in(job)
        assert made_by(jobs[1]) == 0
    assert streams[1].stats()["rejected"] == 1


class Jobs:
    """Processes that a server of ours forks, each known by a pidfd."""

    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.server = subprocess.Popen([sys.executable, sharing.__file__], **pipes)
        self.pids = {}

    def start(self, *job):
        print(json.dumps(job), file=self.server.stdin, flush=True)
        pid = int(self.server.stdout.readline())
        self.pids[handle := os.pidfd_open(pid)] = pid
        return handle

    def has_ended(self, handle, seconds=0):
        return bool(select.select([handle], [], [], seconds)[0])

    def kill(self, handle):
        signal.pidfd_send_signal(handle, signal.SIGKILL)
        assert self.has_ended(handle, 60)


@pytest.fixture
def jobs():
    jobs = Jobs()
    with jobs.server:
        yield jobs
        for handle in jobs.pids:
            with suppress(ProcessLookupError):
                jobs.kill(handle)
            os.close(handle)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_jobs_are_killed_stopped_and_join_at_random(data, kind, masked, jobs, tmp_path):
    rng = random.Random(f"{kind} {masked}")
    samples = 1200 if masked else 12_000
    sizes = [samples // steps for steps in (30, 40, 60, 100)]
    options = {"masked": masked, "tokens": samples * 64}
    expected = rows_in(open_job(kind, data[kind], 100, **options))
    logs = [write(tmp_path / f"{n}.log", b"") for n in range(4)]

    def start(n):
        arguments = kind, data[kind], sizes[n]
        return jobs.start(str(logs[n]), sizes[n] / samples, arguments, options | {"share": True})

    running, kills = {0: start(0)}, 0
    for _ in range(40):
        time.sleep(rng.uniform(0, 0.04))
        if (n := rng.randrange(4)) not in running:
            running[n] = start(n)
        elif not jobs.has_ended(running[n]):
            chosen = rng.choice([signal.SIGKILL, signal.SIGSTOP, signal.SIGCONT, signal.SIGCONT])
            if chosen == signal.SIGKILL:
                jobs.kill(running.pop(n))
                kills += 1
            else:
                signal.pidfd_send_signal(running[n], chosen)
    running |= {n: start(n) for n in range(4) if n not in running}
    # Three finish while the first stands still, wherever it is.
    signal.pidfd_send_signal(running[0], signal.SIGSTOP)
    for group in ((1, 2, 3), (0,)):
        for n in group:
            signal.pidfd_send_signal(running[n], signal.SIGCONT)
        assert all(jobs.has_ended(running[n], 120) for n in group)

    lines = [[*map(json.loads, log.read_text().splitlines())] for log in logs]
    for of_job in lines:
        assert [row for line in of_job for row in line["rows"]] == expected
    assert kills > 0
    assert any(line["taken"] for of_job in lines for line in of_job)


@pytest.mark.parametrize("kind", KINDS)
def test_the_folder_goes_with_the_last_job_or_the_next_start(data, kind, jobs, tmp_path):
    def begin(name):
        log = write(tmp_path / name, b"")
        hold = write(tmp_path / f"{name}.hold", b"")
        options = {"share": True, "masked": True, "steps": 30}
        handle = jobs.start(str(log), 0.001, (kind, data[kind], 1), options)
        while not log.stat().st_size:
            assert not jobs.has_ended(handle, 0.002)
        return handle, hold, joined_folders(jobs.pids[handle]) - joined_folders()

    first, hold, folders = begin("first")
    assert [folder.stat().st_mode & 0o777 for folder in folders] == [0o700] * 2
    hold.unlink()
    assert jobs.has_ended(first, 60)
    assert not any(folder.exists() for folder in folders)

    second, _, again = begin("second")
    assert again == folders
    jobs.kill(second)
    open_job(kind, data[kind], 1, seed=1, share=True)
    assert not any(folder.exists() for folder in folders)
