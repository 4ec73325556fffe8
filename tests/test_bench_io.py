"""`tokenmill bench io`."""

import json
import os
import signal
import subprocess
import sys

import pipeline_bench
import pytest
from prepared import write
from system_calls import refusing

from tokenmill._bench import _plots, io
from tokenmill._bench.result import Result

BRIEF = ["--block-sizes=4K,64K", "--depths=1,4", "--seconds=0.002", "--repeats=1"]


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda *flags: pipeline_bench.bench(capsys, "io", *BRIEF, *flags)


def test_its_own_file_gives_tables_a_result_and_a_plot(bench, tmp_path):
    (tmp_path / "tmp").mkdir()
    status, out, err = bench("--size=1M", "--tmp-dir=tmp")
    assert status == 0, err
    assert not list((tmp_path / "tmp").iterdir())
    assert [out.count(f"| {path} ") for path in ("mmap", "pread", "io_uring")] == [8, 8, 8]
    assert 'Recommended for data that is larger than memory: Loader(..., io="' in out
    assert (tmp_path / "bench-results/io.png").read_bytes().startswith(b"\x89PNG")
    metrics = Result.load(tmp_path / "bench-results/io.json").metrics
    assert len(metrics) == 24 * 5
    for cell in {name.rpartition(".")[0] for name in metrics}:
        bandwidth, iops, p50, p99, _ = (metrics[f"{cell}.{name}"].median for name in io.MEASURES)
        assert bandwidth / iops == pytest.approx(4096 if ".4K." in cell else 65536)
        # Half of the reads took that long, and no more than `depth` were under way at once.
        assert 0 < p50 * iops / 2 < int(cell[-1]) * 1.02
        assert p50 <= p99


def test_sigterm_removes_its_own_file(tmp_path):
    (tmp_path / "tmp").mkdir()
    flags = ["--size=1M", "--tmp-dir=tmp", "--repeats=1000"]
    command = [sys.executable, "-m", "tokenmill", "bench", "io", *BRIEF, *flags]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        assert b"Reading cold" in process.stderr.readline()
        process.terminate()
        process.communicate()
    assert process.returncode == 128 + signal.SIGTERM
    assert not list((tmp_path / "tmp").iterdir())


def test_a_users_files_are_only_read_and_a_refused_path_has_no_figures(
    bench, tmp_path, monkeypatch
):
    monkeypatch.setattr(_plots, "available", lambda: False)
    content = os.urandom(200_000)
    files = [write(tmp_path / "data" / name, content) for name in ("a", "deep/b")]
    write(tmp_path / "data/small", b"less than a block")
    os.mkfifo(tmp_path / "data/pipe")
    changed = [file.stat().st_ctime_ns for file in files]
    status, out, err = refusing("ring", lambda: bench("--json", "--input", "data", "data/a"))
    assert status == 0, err
    assert [file.stat().st_ctime_ns for file in files] == changed
    result = json.loads(out)
    assert (result["settings"]["files"], result["settings"]["bytes"]) == (2, 400_000)
    assert "io_uring is refused here" in result["refused"]["io_uring"]
    assert {name.split(".")[1] for name in result["metrics"]} == {"mmap", "pread"}
    assert result["recommended"]["cold"]["io"] != "io_uring"
    status, _, err = refusing("ring", lambda: bench("--input=data", "--io=io_uring"))
    assert (status, "io_uring is refused here" in err) == (1, True)


def test_it_says_when_cold_reads_reach_no_disk(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(_plots, "available", lambda: False)
    os.truncate(write(tmp_path / "sparse", b""), 1 << 20)
    assert "of the cold reads are known to have" in bench("--input=sparse", "--io=pread")[1]


@pytest.mark.parametrize(
    ("uring_iops", "expected"),
    [(95, {"io": "io_uring"}), (85, {"io": "pread", "threads": 8, "prefetch": 16})],
)
def test_it_recommends_the_least_cpu_among_the_nearly_fastest(uring_iops, expected):
    settings = {"block_sizes": [4096, 8192], "depths": [8], "io": ["pread", "io_uring"]}
    result = io.IoResult("io", settings, {}, {})
    for path, iops, cores in [("pread", 100, 2), ("io_uring", uring_iops, 1)]:
        for name, value in {"iops": iops, "cpu_cores": cores}.items():
            metric = io.Cell("cold", 4096, 8, path).metric(name)
            result.add(metric, value, unit="", higher_is_better=True)
    assert io.recommend(result, "cold") == expected


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--input=missing"], 1, "missing: cannot read it: No such file"),
        (["--input=."], 1, "no file given holds a block of 64K"),
        (["--tmp-dir=missing"], 1, "missing: cannot write in it"),
        (["--io=aio"], 2, "it takes some of mmap,pread,io_uring"),
        (["--block-sizes=1000"], 2, "multiples of 4K"),
        (["--depths=1000"], 2, "up to 256"),
        (["--seconds=nan"], 2, "--seconds takes a number above 0"),
        (["--size=4K"], 2, "--size must hold the largest"),
    ],
)
def test_wrong_usage(bench, flags, status, message):
    found, _, err = bench(*flags)
    assert found == status
    assert message in err
