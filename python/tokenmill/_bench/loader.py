"""Measures the Loader beside its peers. docs/performance.md has the method."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tokenmill import Error
from tokenmill._bench import _loader_contenders, _machine
from tokenmill._bench._loader_contenders import CONTENDERS, Job
from tokenmill._bench._loader_data import write_corpus, write_sparse_sources
from tokenmill._bench.result import Result

ALL_FIELDS = ["input_ids", "labels", "position_ids"]
PEERS = tuple(name for name in CONTENDERS if name != "tokenmill")
RECORDED_SETTINGS = ("seq_len", "batch_size", "tokens", "seconds", "repeats")
SPEED = "tokens/CPU-s"
UNITS = {
    "speed": SPEED,
    "first_epoch_speed": SPEED,
    "input_ids_speed": SPEED,
    "first_batch": "s",
    "memory": "bytes",
}
LARGE_RUN_ACTIONS = ("start", "resume")
ENVIRONMENT = {
    "LITDATA_DISABLE_VERSION_CHECK": "1",  # It would ask PyPI.
    # Idle threads that spin would count as the loader's CPU time.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Or glibc gives a freed batch back to the system, and the peers fault its pages in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


@dataclass(frozen=True)
class Settings:
    seq_len: int = 2048
    batch_size: int = 8
    tokens: int = 100_000_000
    seconds: float = 0.5  # Of each timing.
    repeats: int = 5
    peers: Sequence[str] = PEERS
    peer_python: Sequence[str] = field(default_factory=lambda: [sys.executable])  # A command.
    folder: str | None = None  # For the temporary files.


def run(settings: Settings, tell: Callable[[str], None]) -> Result:
    with _machine.work_folder(settings.folder) as work:
        peers = [name for name in PEERS if name in settings.peers]
        described = {key: getattr(settings, key) for key in RECORDED_SETTINGS} | {"peers": peers}
        result = Result("loader", described, _machine.hardware(work), _machine.versions("numpy"))
        corpus = write_corpus(work / "corpus", settings.tokens)
        sizes = (settings.seq_len, settings.batch_size, settings.seconds)
        job = Job("set up", "tokenmill", str(corpus), str(work), *sizes, [], settings.repeats)
        for contender in ["tokenmill", *peers]:
            tell(f"Measuring {contender}")
            python = settings.peer_python if contender in PEERS else [sys.executable]
            _measure(result, python, job._replace(name=contender))
        tell("Measuring the start of a large run")
        job = job._replace(data=str(write_sparse_sources(work / "sparse", corpus)))
        for action in LARGE_RUN_ACTIONS:
            for _ in range(settings.repeats):
                _add(result, action, _call([sys.executable], job._replace(action=action)))
    return result


def _call(python: Sequence[str], job: Job) -> Any:
    command = [*python, "-I", _loader_contenders.__file__, json.dumps(job._asdict())]
    # A launcher's ranks would make the loaders shard the data.
    environment = {k: v for k, v in os.environ.items() if k not in ("RANK", "WORLD_SIZE")}
    done = subprocess.run(
        command, env=environment | ENVIRONMENT, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise Error(f"{job.name} failed; leave it out of --peers. It said:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def _measure(result: Result, python: Sequence[str], job: Job) -> None:
    installed = _call(python, job)
    if installed is not None:
        result.versions[job.name] = installed["version"]
        _add(result, job.name, _call(python, job._replace(action="measure", fields=ALL_FIELDS)))
        alone = _call(python, job._replace(action="measure", fields=ALL_FIELDS[:1]))
        _add(result, job.name, {"input_ids_speed": alone["speed"]})


def _add(result: Result, subject: str, found: dict[str, list[float]]) -> None:
    for key, values in found.items():
        unit = UNITS[key]
        result.add(f"{subject}.{key}", *values, unit=unit, higher_is_better=unit == SPEED)
