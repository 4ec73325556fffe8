"""The CPU time of four jobs against that of one: unshared, shared, and through TensorSocket."""

import json
import os
import subprocess
import sys
from importlib.metadata import version
from itertools import product
from typing import NamedTuple

import tokenmill
from benchmarks import corpus
from benchmarks.measure import ROOT
from benchmarks.parts import Section
from benchmarks.share.job import Report, Work
from benchmarks.stream.job import BATCH_SIZE, SEQ_LEN
from benchmarks.stream.versus_datasets import Bench
from benchmarks.targets import Target
from tokenmill._bench._machine import read_into_page_cache
from tokenmill._bench._text import table, with_spread
from tokenmill._bench.result import Metric

JOBS = 4
MOST = 1.3
# Its default, and the least that it takes, which sends the fewest bytes.
PEER_SETTINGS = (8, 2)
PEER_STEPS = 160


class Way(NamedTuple):
    name: str
    jobs: int = JOBS
    share: bool = False
    peer_setting: int = 0


ALONE, SHARED = Way("One job", 1), Way("Four jobs, share=True", share=True)
OURS = [ALONE, Way("Four jobs"), SHARED]
PEERS = [
    Way(f"Four jobs, TensorSocket with producer_batch_size={n}", peer_setting=n)
    for n in PEER_SETTINGS
]


def run(work: Work, way: Way) -> list[Report]:
    """A producer's report comes last."""
    module = "tensorsocket_job" if way.peer_setting else "job"
    job = [f"benchmarks.share.{module}", json.dumps(work._replace(share=way.share))]
    jobs, offline = [job] * way.jobs, []
    if way.peer_setting:
        jobs.append([*job, str(way.jobs), str(way.peer_setting)])
        offline = [str(ROOT / "tools/offline")]
    command = [*offline, sys.executable, "-m", "benchmarks.share.together", json.dumps(jobs)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output(command, cwd=ROOT, env=environment)
    return [Report(*report) for report in json.loads(output)]


def compare(bench: Bench, work: Work, ways: list[Way]) -> tuple[str, float]:
    """A table, and the CPU time of the jobs that share as a multiple of one job's."""
    steps = {way: min(work.steps, PEER_STEPS) if way.peer_setting else work.steps for way in ways}
    steps = {way: max(8, 8 * round(count * bench.scale / 8)) for way, count in steps.items()}
    expected = {n: run(work._replace(steps=n), ALONE)[0].checksum for n in set(steps.values())}
    cpu = {way: Metric("ms", False) for way in ways}
    names = {way: way.name for way in ways}
    for repeat, way in product(range(bench.repeats), ways):
        if repeat > 0 and way.peer_setting:
            continue
        print(f"{way.name}: round {repeat + 1}", file=sys.stderr)
        reports = run(work._replace(steps=steps[way]), way)
        if any(report.checksum != expected[steps[way]] for report in reports[: way.jobs]):
            if not way.peer_setting:
                sys.exit(f"{way.name}: the batches differ from one job's.")
            names[way] += " (its batches differ from one job's)"
        cpu[way].values.append(1e3 * sum(report.cpu_seconds for report in reports) / steps[way])
    factors = {way: cpu[way].median / cpu[ALONE].median for way in ways}
    rows = [["Loading", "Steps", "CPU ms a step", "Against one job"]]
    rows += [[names[w], f"{steps[w]:,}", with_spread(cpu[w]), f"{factors[w]:.2f}x"] for w in ways]
    return table(rows, "<>>>"), factors[SHARED]


def stream(bench: Bench) -> Section:
    files = bench.files("whole")
    read_into_page_cache(files)
    work = Work([*map(str, files)], str(bench.tokenizer_folder()), 8000)
    plain, factor = compare(bench, work, [*OURS, *PEERS])
    subject = (
        f"Batches of {BATCH_SIZE} x {SEQ_LEN} from {corpus.size_of(files) / 1e6:.0f} MB of JSONL "
        f"with {bench.tokenizer} and no filter, taken as fast as they come. The CPU time is that "
        "of all processes, without imports and loading the tokenizer. TensorSocket "
        f"{version('tensorsocket')} wraps one such stream, and is run once. It pickles CPU tensors "
        "and sends them over loopback; only CUDA tensors, which this leaves out, go as handles."
    )
    target = Target("CPU of four jobs that share a stream, against one", factor, "x", MOST, False)
    return Section(f"## A stream\n\n{subject}\n\n{plain}", [target])


def loader(bench: Bench) -> Section:
    folder = bench.work / "prepared"
    tokenmill.prepare(bench.files("part", 200e6), folder, tokenizer=bench.tokenizer_folder())
    plain, _ = compare(bench, Work([str(folder)], "", 16000), OURS)
    costly, _ = compare(bench, Work([str(folder)], "", 160, corrupts=True), [*OURS, PEERS[-1]])
    return Section(
        f"## A Loader\n\nWith a transform that corrupts spans in plain Python:\n\n{costly}\n\n"
        f"With none, on shards in the page cache:\n\n{plain}",
        [],
    )
