"""--runner processes. What needs Ray is in offline/test_runner_ray.py."""

import gzip
import json
import os
import random
import signal
import subprocess
import sys
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from crews import (  # noqa: F401
    CURATED,
    DRIVER,
    corpus_fixture,
    expected_fixture,
    is_running,
    trap_fixture,
    wait_until,
)
from dedup_oracle import repetitive_texts, settings
from prepared import cli, jsonl, prepare, random_texts, snapshot, texts_in, write

import tokenmill
from tokenmill import _prepare
from tokenmill._runners import crew, processes
from tokenmill._runners.sizing import ENOUGH_WORKERS, Capacity, size_for
from tokenmill._runners.worker import assignment
from tokenmill._stages import user_stages

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TWO = {"runner": "processes", "workers": 2}
COUNTS = ["documents", "tokens", "records_read", "rejected", "dropped", "decompressed_bytes"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        CURATED,
        {**CURATED, "dedup": "minhash,paragraphs", "shuffle": 3, "memory": "256K"},
        {"shuffle": 1, "domain_field": "site", "val_fraction": 0.1, "id_field": "id"},
        {"format": "parquet", "keep_fields": "site,id"},
        {"tokenizer": "none", "dedup": "exact"},
        {"max_tokens": 200_000},
        {**CURATED, "max_rows": 700},
        {**CURATED, "shard_size": "1G"},
    ],
    ids=",".join,
)
def test_the_same_bytes_and_counts_as_threads(options, corpus, tmp_path):
    options = {"shard_size": "60K"} | options
    theirs = prepare(corpus, tmp_path / "threads", **options)
    ours = prepare(corpus, tmp_path / "processes", **options, runner="processes", workers=3)
    assert snapshot(tmp_path / "processes") == snapshot(tmp_path / "threads")
    compared = COUNTS[:-1] if {"max_rows", "max_tokens"} & set(options) else COUNTS
    assert {key: ours[key] for key in compared} == {key: theirs[key] for key in compared}
    assert (ours["runner"], ours["workers"]) == ("processes", 3)
    assert "worker_processes" not in theirs
    assert ours["worker_processes"]["peak_memory_bytes"] > 0


def test_the_command_with_relative_paths_and_tables(tmp_path):
    texts = random_texts(600)
    pq.write_table(pa.table({"text": texts}), tmp_path / "in.parquet", row_group_size=100)
    flags = ["--tokenizer=bytes", "--runner=processes", "--workers=2", "--shard-size=30K", "--json"]
    result = cli("prepare", "in.parquet", "-o", "out", *flags, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout)["worker_processes"]["lost"] == 0
    assert texts_in(tmp_path / "out") == texts


def test_progress_covers_all_workers(corpus, out):
    shown = []
    options = {"shard_size": "60K", **TWO}
    report = _prepare.run(
        [corpus], out, "bytes", options, on_progress=lambda *now: shown.append(now), on_warning=str
    )
    size = sum(path.stat().st_size for path in corpus.iterdir())
    assert shown[-1][:4] == (size, size, report["documents"], report["tokens"])


@pytest.mark.parametrize("dedup", [False, "exact"])
def test_a_bad_file_fails_the_run_or_is_skipped_as_under_threads(dedup, tmp_path):
    for name in "abc":
        data = gzip.compress(jsonl(random_texts(200, seed=name)))
        write(tmp_path / "in" / f"{name}.jsonl.gz", data[:-50] if name == "b" else data)
    errors = []
    for name, way in [("threads", {}), ("processes", TWO)]:
        options = {"shard_size": "30K", "dedup": dedup, **way}
        with pytest.raises(tokenmill.Error, match=r"b\.jsonl\.gz") as caught:
            prepare(tmp_path / "in", tmp_path / name, **options)
        errors.append(str(caught.value))
        write(
            tmp_path / "more/never.jsonl.gz", gzip.compress(b"{}", mtime=0)[:12]
        )  # Bad at planning.
        inputs = [tmp_path / "in", tmp_path / "more"]
        report = prepare(inputs, tmp_path / name, on_bad_file="skip", overwrite=True, **options)
    assert errors[0] == errors[1]
    assert len(report["skipped_files"]) == 2
    assert report["worker_processes"]["lost"] == 0
    assert snapshot(tmp_path / "processes") == snapshot(tmp_path / "threads")


def test_killed_workers_cost_only_their_tasks(corpus, trap, expected, out):
    for after_calls in (0, 4, 9):
        trap.set("die", after_calls)
    with pytest.warns(UserWarning, match=r"process \d+ was killed.*goes to another"):
        report = prepare(corpus, out, stages=[trap], **CURATED, **TWO)
    assert report["worker_processes"]["lost"] == 3
    assert snapshot(out) == expected


def test_a_task_that_kills_its_workers_ends_the_run(corpus, trap, expected, out):
    trap.set("die", times=20)
    with pytest.raises(
        tokenmill.Error, match=r"task 0 \(from .*a\.jsonl\) lost its worker 4 times"
    ):
        prepare(corpus, out, stages=[trap], **CURATED, runner="processes", workers=1)
    assert len(trap.caught()) == 4
    for bait in trap.folder.glob("bait-*"):
        bait.unlink()
    prepare(corpus, out, stages=[trap], **CURATED)
    assert snapshot(out) == expected


def test_a_silent_worker_is_replaced(corpus, trap, expected, out, monkeypatch):
    listen = crew.Crew._listen

    def much_later_for_the_frozen(self):
        for worker, member in self._members.items():
            if self._launcher._children[worker][0].pid in trap.caught():
                member.heard_at = -crew.PATIENCE_SECONDS
        return listen(self)

    monkeypatch.setattr(crew.Crew, "_listen", much_later_for_the_frozen)
    trap.set("freeze", after_calls=3)
    with pytest.warns(UserWarning, match="said nothing for 600 s"):
        prepare(corpus, out, stages=[trap], **CURATED, **TWO)
    assert snapshot(out) == expected
    assert not is_running(*trap.caught())


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_workers_end_with_the_driver_and_any_runner_resumes(how, corpus, trap, expected, out):
    trap.set("hang", after_calls=6)
    command = [sys.executable, "-c", DRIVER, corpus, out, trap.folder, json.dumps(TWO)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as driver:
        wait_until(trap.caught)
        driver.send_signal(how)
        assert driver.communicate()[1].count(b"Traceback") == (how == signal.SIGINT)
    wait_until(lambda: not any(is_running(pid) for pid, _ in trap.callers()))
    way = {"runner": "single"} if how == signal.SIGKILL else TWO
    assert prepare(corpus, out, stages=[trap], **CURATED, **way)["kept_shards"] > 0
    assert snapshot(out) == expected


def test_a_stuck_task_is_pointed_out(corpus, trap, expected, out, monkeypatch):
    check_on, warnings = crew.Crew._check_on, []

    def much_later_for_the_stuck(self, worker):
        member = self._members[worker]
        if self._launcher._children[worker][0].pid in trap.caught() and member.advanced_at:
            member.advanced_at -= 100
        return check_on(self, worker)

    def warn(message):
        warnings.append(message)
        if "no progress" in message:
            trap.release()

    monkeypatch.setattr(crew.Crew, "_check_on", much_later_for_the_stuck)
    stages = user_stages([trap])
    trap.set("hang", after_calls=3)
    options = CURATED | TWO
    _prepare.run([corpus], out, "bytes", options, stages=stages, on_progress=print, on_warning=warn)
    assert f"the worker process {trap.caught()[0]} has made no progress" in warnings[0]
    assert snapshot(out) == expected


def test_workers_that_were_dead_already_cost_a_task_no_attempt(
    corpus, trap, expected, out, monkeypatch
):
    send, doomed = processes.Processes.send, iter(range(6))

    def kill_and_send(self, worker, order):
        if next(doomed, None) is not None:
            self._children[worker][0].kill()
        send(self, worker, order)

    monkeypatch.setattr(processes.Processes, "send", kill_and_send)
    report = prepare(corpus, out, stages=[trap], **CURATED, runner="processes", workers=1)
    assert report["worker_processes"]["lost"] == 6
    assert snapshot(out) == expected


def test_the_rest_go_on_when_a_replacement_cannot_start(corpus, trap, expected, out, monkeypatch):
    launch = processes.Processes.launch

    def launch_broken_from_the_third(self, worker):
        if worker == 2:
            os.close(self._assigned)
            self.assign(assignment(b"no setup", b"", 1, 1, 0), 1)
            trap.set("hang")  # Until the last replacement has failed.
        launch(self, worker)

    def end_and_release(self, worker, end=processes.Processes.end):
        end(self, worker)
        if worker == 1 + crew.MOST_FAILED_STARTS:
            trap.release()

    monkeypatch.setattr(crew, "RESTART_SECONDS", 0)
    monkeypatch.setattr(processes.Processes, "launch", launch_broken_from_the_third)
    monkeypatch.setattr(processes.Processes, "end", end_and_release)
    trap.set("die", after_calls=1)
    with pytest.warns(UserWarning, match="a worker failed to start: "):
        prepare(corpus, out, stages=[trap], **CURATED, **TWO)
    assert snapshot(out) == expected


def test_clustering_has_the_memory_that_it_has_under_threads(tmp_path):
    path = write(tmp_path / "in", jsonl(repetitive_texts(6000)))
    options = {"memory": "2M", "shard_size": "100K", "workers": 8, **settings("minhash")}
    spilled = [
        prepare(path, tmp_path / runner, runner=runner, **options)["spilled_bytes"]
        for runner in ("threads", "processes")
    ]
    assert spilled[1] == spilled[0]


def test_a_worker_that_cannot_start_is_named(corpus, out, monkeypatch):
    monkeypatch.setattr(processes, "_MAIN", "raise SystemExit(7)")
    with pytest.raises(tokenmill.Error, match=r"process \d+ ended with status 7 as it started"):
        prepare(corpus, out, **TWO)


def test_a_list_that_differs_for_a_worker_is_named(corpus, out, tmp_path, monkeypatch):
    words = write(tmp_path / "words.txt", b"spam\n")
    launch = processes.Processes.launch

    def edit_and_launch(self, worker):
        words.write_text("eggs\n")
        launch(self, worker)

    monkeypatch.setattr(processes.Processes, "launch", edit_and_launch)
    with pytest.raises(tokenmill.Error, match=r"--block-words was .*words\.txt.*same on all nodes"):
        prepare(corpus, out, block_words=words, **TWO)


def test_a_closure_runs_in_the_workers_and_its_exception_comes_back(corpus, tmp_path):
    driver = os.getpid()
    prepare(
        corpus, tmp_path / "a", stages=[lambda ts: [str(os.getpid() == driver)] * len(ts)], **TWO
    )
    assert set(texts_in(tmp_path / "a")) == {"False"}

    class Refusal(Exception):
        pass

    def refuse(texts):
        raise Refusal("not these")

    with pytest.raises(Refusal, match="not these") as caught:
        prepare(corpus, tmp_path / "b", stages=[refuse], **TWO)
    assert "in refuse" in str(caught.value.__cause__)


def test_stages_that_share_an_object_still_do(corpus, out):
    seen = set()

    def note(texts):
        seen.update(texts)
        return texts

    prepare(corpus, out, stages=[note, lambda texts: [str(t in seen) for t in texts]], **TWO)
    assert set(texts_in(out)) == {"True"}


def test_what_workers_cannot_have_is_refused_before_anything_is_written(corpus, out):
    lock = threading.Lock()

    def locked(texts):
        with lock:
            return texts

    with pytest.raises(tokenmill.UsageError, match="the stage locked can't be sent"):
        prepare(corpus, out, stages=[locked], **TWO)
    with pytest.raises(tokenmill.UsageError, match="exists only in this process; save it"):
        prepare(iter(["a text"]), out, **TWO)
    with pytest.raises(tokenmill.UsageError, match="--ray-address is for --runner ray"):
        prepare(corpus, out, ray_address="auto", **TWO)
    assert not out.exists()


def test_without_ray_the_extra_is_named(corpus, out, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(tokenmill.Error, match=r"tokenmill\[ray\]"):
        prepare(corpus, out, runner="ray")


def test_a_finished_run_starts_no_worker(corpus, out, monkeypatch):
    prepare(corpus, out)
    monkeypatch.delattr(processes.subprocess, "Popen")
    assert prepare(corpus, out, **TWO)["already_finished"]


def test_the_crew_fits_the_machines_and_uses_most_of_them():
    rng = random.Random(0)
    for _ in range(3000):
        machines = [rng.choice([1, 2, 3, 16, 96])] * rng.choice([1, 2, 7, 300])
        cpus, tasks = rng.randint(1, sum(machines)), rng.choice([1, 2, 5, 100, 100_000])
        count, threads = size_for(Capacity(sum(machines), machines), cpus, tasks)
        assert 1 <= count <= min(tasks, sum(machine // threads for machine in machines))
        assert count < 2 * ENOUGH_WORKERS or threads == machines[0]
        assert min(cpus, tasks * machines[0]) / 2 <= count * threads <= cpus


@pytest.mark.parametrize(
    ("capacity", "cpus", "tasks", "size"),
    [
        (Capacity(512, [64] * 8), 512, 15, (15, 32)),
        (Capacity(514, [2] + [64] * 8), 514, 40, (40, 12)),
        (Capacity(514, [2] + [64] * 8), 514, 1, (1, 64)),
        (Capacity(8, [7]), 8, 1, (1, 7)),
        (Capacity(8, [0]), 8, 100, (8, 1)),
        (Capacity(0, [0]), 256, 1000, (256, 1)),
        (Capacity(4096, [64] * 64), 4096, 60_000, (512, 8)),
    ],
)
def test_the_crew_on_uneven_busy_and_growing_clusters(capacity, cpus, tasks, size):
    assert size_for(capacity, cpus, tasks) == size
