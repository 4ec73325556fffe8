"""`tokenmill bench io --device`, on the emulator; and how cuFile is found."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from cufile_mock import build_mock, installed, installed_version

import tokenmill
from tokenmill import _native
from tokenmill._bench import _io_gpu, io
from tokenmill._bench.result import Result

BRIEF = ["--size=1M", "--block-sizes=4K,64K", "--depths=4", "--seconds=0.02", "--repeats=1"]


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    return str(build_mock(tmp_path_factory.mktemp("cufile")))


@pytest.fixture
def bench(tmp_path):
    def run(*flags, **variables):
        command = [sys.executable, "-m", "tokenmill", "bench", "io", *BRIEF, *flags]
        variables = os.environ | {"TOKENMILL_EMULATE_GPU": "1", "TOKENMILL_CUFILE": ""} | variables
        done = subprocess.run(
            command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False
        )
        return done.returncode, done.stdout, done.stderr

    return run


def test_the_gpus_paths_are_labelled_and_not_recommended(bench, mock, tmp_path):
    caches = ["--gpu-cache=256K", "--host-cache=512K"]
    status, out, err = bench("--device=cuda", *caches, TOKENMILL_CUFILE=mock, MOCK_CUFILE="posix")
    assert status == 0, err
    labels = ["copy (emulated)", "cufile (compatibility, emulated)", "gpu_queue (emulated)"]
    assert [out.count(f"| {label} ") for label in (*labels, "pread")] == [4, 4, 4, 4]
    assert "whose figures say nothing of a real one" in out
    assert "it counted 0 direct reads" in out
    assert (tmp_path / "bench-results/io.png").read_bytes().startswith(b"\x89PNG")
    saved = json.loads((tmp_path / "bench-results/io.json").read_text())
    assert saved["hardware"]["gpu_is_emulated"] is True
    assert saved["modes"]["cufile"]["mode"] == "compatibility"

    metrics = Result.load(tmp_path / "bench-results/io.json").metrics

    def of(state, path, measure):
        return metrics[f"{state}.{path}.64K.depth_4.{measure}"].median

    for path in _io_gpu.PATHS:
        assert of("cold", path, "bandwidth") / of("cold", path, "iops") == pytest.approx(65536)
        assert 0 < of("cold", path, "gpu_time") <= 1
        assert 0 < of("cold", path, "latency_p50") <= of("cold", path, "latency_p99")
    assert of("cold", "gpu_queue", "host_hits") == 0
    assert of("cold", "gpu_queue", "gpu_hits") < 0.01  # The page of the untimed first read.
    assert "warm.copy.64K.depth_4.gpu_hits" not in metrics


@pytest.mark.parametrize(("gpu_cache", "tier"), [("1M", "gpu_hits"), ("32K", "host_hits")])
def test_warm_pages_come_from_the_cache_that_has_room(tmp_path, monkeypatch, gpu_cache, tier):
    monkeypatch.setenv("TOKENMILL_EMULATE_GPU", "1")
    gpu = _io_gpu.Gpu.open("cuda", _native.parse_size(gpu_cache), 1 << 20)
    file = io.make_file(tmp_path / "data", 1 << 20)
    assert _io_gpu.shares(gpu.time([file], "gpu_queue", 256 << 10, 1, 1 << 20, 0.05))[tier] > 0.7


def test_the_hosts_cache_can_be_left_out(bench):
    flags = ["--device=cuda", "--io=gpu_queue", "--gpu-cache=32K", "--host-cache=0", "--json"]
    status, out, err = bench(*flags)
    assert status == 0, err
    assert json.loads(out)["settings"]["host_cache"] == 0


def test_the_fastest_path_is_not_recommended_if_it_is_a_gpus():
    settings = {"block_sizes": [4096], "depths": [1], "io": ["pread", "gpu_queue"]}
    result = io.IoResult("io", settings, {}, {})
    for path, iops in [("pread", 1), ("gpu_queue", 1000)]:
        for name, value in {"iops": iops, "cpu_cores": 1}.items():
            result.add(
                io.Cell("warm", 4096, 1, path).metric(name), value, unit="", higher_is_better=True
            )
    assert io.recommend(result, "warm") == {"io": "pread"}


def test_cufile_is_direct_when_it_counts_so(bench, mock):
    flags = ["--device=cuda", "--io=cufile", "--json"]
    status, out, err = bench(*flags, TOKENMILL_CUFILE=mock, MOCK_CUFILE="nvfs")
    assert status == 0, err
    result = json.loads(out)
    assert (result["modes"]["cufile"]["mode"], result["recommended"]) == ("direct", {})


@pytest.mark.parametrize(
    ("modes", "expected"),
    [
        (["direct", "direct"], "direct"),
        (["direct", "unknown", "direct"], "unknown"),
        (["compatibility", "direct", "compatibility"], "mixed"),
    ],
)
def test_cufile_is_direct_only_if_each_measurement_was(modes, expected):
    so_far = None
    for mode in modes:
        so_far = _io_gpu.joined_mode(so_far, SimpleNamespace(mode=mode, evidence=""))
    assert so_far["mode"] == expected


def test_a_refused_cufile_has_no_figures(bench, mock):
    flags = ["--device=cuda", "--io=cufile,copy", "--json"]
    status, out, err = bench(*flags, TOKENMILL_CUFILE=mock, MOCK_CUFILE="refuse")
    assert status == 0, err
    result = json.loads(out)
    assert "data: cuFile refuses it" in result["refused"]["cufile"]
    assert {name.split(".")[1] for name in result["metrics"]} == {"copy"}
    status, _, err = bench("--device=cuda", "--io=cufile")
    assert (status, "cuFile needs a real GPU" in err) == (1, True)


@pytest.mark.parametrize(
    ("flag", "status", "message"),
    [
        ("--io=copy", 2, "pass --device cuda too"),
        ("--device=tpu", 2, "tpu"),
        ("--device=cuda:99", 1, "GPU"),
    ],
)
def test_it_fails_before_writing_anything(bench, tmp_path, flag, status, message):
    found, _, err = bench(flag, TOKENMILL_EMULATE_GPU="0")
    assert (found, message in err) == (status, True), err
    assert not list(tmp_path.iterdir())


def test_pypis_library_is_found_and_has_every_function(tmp_path):
    def facts(library):
        code = "from tokenmill import _native; print(_native.cufile_facts())"
        variables = os.environ | {"TOKENMILL_CUFILE": library}
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=variables)

    assert facts(str(installed("libcufile.so.0"))).decode() == f"({installed_version()}, True)\n"
    assert facts("").startswith(b"(1")  # The system's, if it has one.


@pytest.mark.parametrize(
    ("library", "message"),
    [("/no/such.so", "correct TOKENMILL_CUFILE"), ("libm.so.6", "has no cuFileDriverOpen")],
)
def test_a_wrong_library_is_explained(monkeypatch, library, message):
    monkeypatch.setenv("TOKENMILL_CUFILE", library)
    with pytest.raises(tokenmill.Error, match=message):
        _native.cufile_facts()
