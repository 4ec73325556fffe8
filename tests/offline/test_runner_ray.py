"""--runner ray, on a Ray that it starts and on a cluster of two nodes on this machine."""

import json
import os
import secrets
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from crews import (  # noqa: F401
    CURATED,
    DRIVER,
    corpus_fixture,
    expected_fixture,
    is_running,
    trap_fixture,
    wait_until,
    write_corpus,
)
from prepared import free_port, prepare, snapshot, write

import tokenmill
from tokenmill._runners import crew

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# `ray start` joins a cluster only in the mode in which Ray finds its address by a route to a public
# one. So only the command is told that it is in that mode, and the node stays on loopback.
RAY_MAIN = """
import types
from ray.scripts import scripts
constants = vars(scripts.ray_constants) | {"ENABLE_RAY_CLUSTER": True}
scripts.ray_constants = types.SimpleNamespace(**constants)
scripts.main()
"""
RAY = [sys.executable, "-c", RAY_MAIN]
QUICK_TO_MISS_A_NODE = {
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "300",
}

PATH_BEFORE_EDITABLE_INSTALL = b"""
import sys
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in type(finder).__module__]
"""

# Each Python process notes the addresses that it tries, and is refused all but loopback.
WATCHER = """
import sys

def watch(event, arguments):
    address = {{"socket.connect": 1, "socket.sendto": 1, "socket.getaddrinfo": 0}}.get(event)
    if address is None or (address and not isinstance(arguments[1], tuple)):
        return
    host = arguments[1][0] if address else arguments[0]
    with open({log!r}, "a") as log:
        print(host, file=log)
    if host not in {own!r}:
        raise OSError("only loopback is allowed")

sys.addaudithook(watch)
with open({log!r} + ".processes", "a") as log:
    print(*sys.orig_argv[:3], file=log)
"""


def processes_with(variable):
    """Those that we started, and their descendants, by a mark in their environment."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if variable.encode() in path.read_bytes().split(b"\0"):
                found.append(int(path.parent.name))
    return found


def descendants_of(root):
    children = []
    for path in Path(f"/proc/{root}/task").glob("*/children"):
        with suppress(OSError):
            children += map(int, path.read_text().split())
    return [root, *(pid for child in children for pid in descendants_of(child))]


class Node:
    """One CPU of a cluster."""

    def __init__(self, name, *flags, environment=None, before="true"):
        flags = [*flags, "--block", "--num-cpus=1", "--num-gpus=0", '--resources={"TPU": 0}']
        flags += ["--object-store-memory=100000000", "--dashboard-agent-listen-port=0"]
        flags += ["--min-worker-port=0", "--max-worker-port=0"]
        script = f"{before} && exec {shlex.join([*RAY, 'start', *flags])}"
        self.process = subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", script],
            env=os.environ | QUICK_TO_MISS_A_NODE | {"TEST_NODE": name} | (environment or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        said = b""
        while b"Ray runtime started" not in said:
            line = self.process.stdout.readline()
            assert line, said.decode()
            said += line

    def kill(self):
        if self.process.returncode is None:
            for pid in descendants_of(self.process.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            self.process.wait()
            self.process.stdout.close()


@pytest.fixture(scope="module")
def cluster():
    """The address of a head node."""
    port = free_port()
    # The folder's name is short, since sockets go in it.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        flags = [f"--port={port}", "--include-dashboard=false", f"--temp-dir={folder}"]
        head = Node("head", "--head", "--disable-usage-stats", *flags)
        yield f"127.0.0.1:{port}"
        head.kill()


@contextmanager
def second_node(cluster, **how):
    node = Node("second", f"--address={cluster}", **how)
    try:
        yield node
    finally:
        node.kill()


def drive(corpus, out, trap, environment=None, **options):
    command = [sys.executable, "-c", DRIVER, corpus, out, trap.folder]
    command += [json.dumps({"runner": "ray", **options})]
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)


def test_all_four_runners_write_the_same_and_ray_calls_no_other_machine(
    corpus, trap, expected, tmp_path
):
    for runner in ("single", "processes"):
        report = prepare(corpus, tmp_path / runner, stages=[trap], **CURATED, runner=runner)
        assert snapshot(tmp_path / runner) == expected
    assert {"dedup:exact", "dedup:minhash", "length:short"} <= set(report["dropped"])
    assert any(reason.startswith("gopher_repetition") for reason in report["dropped"])

    # Without the settings of tools/offline, whose namespace still holds only loopback.
    own = ["127.0.0.1", "::1", "localhost", "", None]
    log, home = tmp_path / "addresses", tmp_path / "home"
    write(home / "sitecustomize.py", WATCHER.format(log=str(log), own=own).encode())
    log.touch()
    plain = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    plain |= {"HOME": str(home), "PYTHONPATH": str(home), "TEST_NODE": str(tmp_path)}
    driver = drive(corpus, tmp_path / "ray", trap, plain, workers=2)
    assert driver.communicate()[1].count("\n") == 2, "only the warning about the bad lines"
    assert driver.returncode == 0
    assert snapshot(tmp_path / "ray") == expected
    assert "dashboard.py" in Path(f"{log}.processes").read_text(), "it does Ray's reporting"
    assert set(log.read_text().splitlines()) <= set(map(str, own))
    assert {path.name for path in home.iterdir()} <= {"sitecustomize.py", "__pycache__"}
    wait_until(lambda: not processes_with(f"TEST_NODE={tmp_path}"))


def test_a_node_is_killed_mid_run(cluster, corpus, trap, expected, out):
    trap.set("hang", after_calls=4, times=2)  # One worker on each node.
    with second_node(cluster) as node:
        driver = drive(corpus, out, trap, ray_address=cluster)
        wait_until(lambda: len(trap.caught()) == 2)
        nodes = {int(pid): name for pid, name in trap.callers()}
        assert sorted(nodes.values()) == ["head", "second"]
        node.kill()
    trap.release()
    said = driver.communicate()[1]
    assert driver.returncode == 0, said
    assert "(Ray node " in said
    assert "goes to another" in said
    assert json.loads((out / "report.json").read_bytes())["worker_processes"]["lost"] == 1
    assert snapshot(out) == expected


def test_a_dead_driver_takes_its_actors_along_and_resumes(cluster, corpus, trap, expected, out):
    trap.set("hang", after_calls=6)
    with drive(corpus, out, trap, ray_address=cluster, workers=1) as driver:
        wait_until(trap.caught)
        driver.kill()
    wait_until(lambda: not is_running(*trap.caught()))
    trap.set("die", after_calls=8)
    report = prepare(
        corpus, out, stages=[trap], **CURATED, runner="ray", ray_address=cluster, workers=1
    )
    assert report["kept_shards"] > 0
    assert report["worker_processes"]["lost"] == 1
    assert snapshot(out) == expected


def test_inputs_and_output_on_s3(corpus, s3, bucket, tmp_path, monkeypatch):
    """On a Ray of its own, between two uses of the cluster, whose token is another."""
    monkeypatch.delenv("RAY_AUTH_TOKEN", raising=False)
    for path in corpus.iterdir():
        s3.upload_file(path, bucket, f"in/{path.name}")
    options = {"dedup": "exact", "shuffle": 1, "shard_size": "400K"}
    prepare(f"s3://{bucket}/in", tmp_path / "local", **options)
    prepare(f"s3://{bucket}/in", f"s3://{bucket}/out", **options, runner="ray", workers=2)
    listed = s3.list_objects_v2(Bucket=bucket, Prefix="out/")["Contents"]
    keys = {item["Key"] for item in listed} - {"out/report.json"}
    stored = {key[4:]: s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}
    assert stored == snapshot(tmp_path / "local")


def test_a_node_with_other_storage_or_another_version_is_named_at_the_start(
    cluster, corpus, out, tmp_path, monkeypatch
):
    monkeypatch.setattr(crew, "STRAGGLER_SECONDS", 120)
    own, packages = tmp_path / "own", tmp_path / "packages"
    write_corpus(own / "in")
    write(packages / "sitecustomize.py", PATH_BEFORE_EDITABLE_INSTALL)
    options = {"runner": "ray", "ray_address": cluster, "shard_size": "60K", "workers": 2}
    mount = f"mount -t tmpfs none {shlex.quote(str(own))}"
    with second_node(cluster, before=mount, environment={"PYTHONPATH": str(packages)}):
        with pytest.raises(tokenmill.Error, match=r"Ray node .*own/out: .*all nodes share"):
            prepare(corpus, own / "out", **options)
        with pytest.raises(tokenmill.Error, match=r"Ray node .*own/in/a\.jsonl: the driver sees"):
            prepare(own / "in", out, **options)
        write(packages / "tokenmill/__init__.py", b"")
        write(packages / "tokenmill/_native.py", b"version = '0.0.7'")
        with pytest.raises(tokenmill.Error, match=r"Ray node .*0\.0\.7, but the driver has"):
            prepare(corpus, out, **options)
    assert not [*tmp_path.rglob("*.bin")]


def test_the_callers_own_ray_stays_up(cluster, corpus, out):
    import ray

    ray.init(cluster)
    try:
        thread = threading.Thread(target=lambda: prepare(corpus, out, runner="ray", workers=1))
        thread.start()
        thread.join()
        assert ray.is_initialized()
        wait_until(lambda: ray.available_resources().get("CPU"))
    finally:
        ray.shutdown()
    assert not tokenmill.verify(out)["damaged"]


def test_an_address_with_no_cluster(corpus, out):
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(tokenmill.Error, match=f"cannot join the Ray cluster at {address}: .*refus"):
        prepare(corpus, out, runner="ray", ray_address=address)
