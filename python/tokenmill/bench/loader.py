"""Measures the Loader beside its peers. docs/loader.md has the method."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokenmill import Error
from tokenmill.bench import _loader_contenders
from tokenmill.bench._loader_contenders import CONTENDERS, Job
from tokenmill.bench._loader_data import write_corpus, write_sparse_sources

ALL_FIELDS = ["input_ids", "labels", "position_ids"]
LEADS = {"memmap": 2, "megatron-core": 10, "litdata": 10, "mosaicml-streaming": 10}
MOST_START_SECONDS = 0.1
MOST_START_BYTES = 50e6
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
    peers: Sequence[str] = tuple(LEADS)
    peer_python: Sequence[str] = field(default_factory=lambda: [sys.executable])  # A command.
    folder: str | None = None  # For the temporary files.


def run(settings: Settings) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="tokenmill-bench-", dir=settings.folder) as name:
        work = Path(name).resolve()
        corpus = write_corpus(work / "corpus", settings.tokens)
        shape = (settings.seq_len, settings.batch_size)
        job = Job("set up", "tokenmill", str(corpus), str(work), *shape, settings.seconds, [])
        loaders = {}
        for contender in ["tokenmill", *settings.peers]:
            print(f"Measuring {contender}", file=sys.stderr)
            python = settings.peer_python if contender in LEADS else [sys.executable]
            loaders[contender] = _measure(python, job._replace(name=contender))
        print("Measuring the start of a large run", file=sys.stderr)
        job = job._replace(data=str(write_sparse_sources(work / "sparse", corpus)))
        starts = {action: _median(job._replace(action=action)) for action in ("start", "resume")}
    return {"seq_len": shape[0], "batch_size": shape[1], "loaders": loaders, "large_run": starts}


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


def _measure(python: Sequence[str], job: Job) -> dict[str, Any] | None:
    found: dict[str, Any] | None = _call(python, job)
    if found is not None:
        found |= _call(python, job._replace(action="measure", fields=ALL_FIELDS))
        alone = _call(python, job._replace(action="measure", fields=ALL_FIELDS[:1]))
        found["input_ids_per_cpu_second"] = alone["tokens_per_cpu_second"]
    return found


def _median(job: Job) -> dict[str, float]:
    runs = [_call([sys.executable], job) for _ in range(5)]
    return {key: statistics.median(found[key] for found in runs) for key in runs[0]}


def markdown(results: dict[str, Any]) -> str:
    def verdict(met: bool) -> str:
        return "met" if met else "**missed**"

    ours = results["loaders"]["tokenmill"]
    lines = [
        f"Batches of {results['batch_size']} x {results['seq_len']} tokens, with "
        f"{', '.join(ALL_FIELDS)}:",
        "",
        "| Loader | M tokens a CPU-second | tokenmill's lead | Target | First batch | Memory "
        "| First epoch: M tokens (lead) | input_ids alone: M tokens (lead) |",
        "| --- | ---: | ---: | --- | ---: | ---: | ---: | ---: |",
    ]
    missing = []
    for name, found in results["loaders"].items():
        if found is None:
            missing.append(CONTENDERS[name].package)
            continue
        speed = found["tokens_per_cpu_second"]
        lead = ours["tokens_per_cpu_second"] / speed
        cells = [
            f"{'memmap loop, NumPy' if name == 'memmap' else name} {found['version']}",
            f"{speed / 1e6:,.1f}",
            f"{lead:.2f}x",
            f"{LEADS[name]}x: {verdict(lead >= LEADS[name])}" if name in LEADS else "",
            f"{found['first_batch_seconds'] * 1e3:,.1f} ms",
            f"{found['memory_bytes'] / 1e6:,.1f} MB",
            *(
                f"{found[key] / 1e6:,.1f} ({ours[key] / found[key]:.2f}x)"
                for key in ("first_epoch_tokens_per_cpu_second", "input_ids_per_cpu_second")
            ),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    if missing:
        lines += ["", f"Not installed, and so not measured: pip install {' '.join(missing)}"]
    lines += [
        "",
        "A plan of 10 trillion tokens over 100 sources and 10,000 sparse shards:",
        "",
        "| To the first batch | Time | Target | Peak memory | Target |",
        "| --- | ---: | --- | ---: | --- |",
    ]
    for action, found in results["large_run"].items():
        seconds, size = found["seconds"], found["memory_bytes"]
        lines.append(
            f"| {action} | {seconds * 1e3:.1f} ms "
            f"| {MOST_START_SECONDS * 1e3:.0f} ms: {verdict(seconds < MOST_START_SECONDS)} "
            f"| {size / 1e6:.1f} MB "
            f"| {MOST_START_BYTES / 1e6:.0f} MB: {verdict(size < MOST_START_BYTES)} |"
        )
    return "\n".join(lines)
