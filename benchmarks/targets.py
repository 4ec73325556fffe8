"""The figures that tokenmill aims for, beside those measured."""

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.corpus import WHOLE_CORPUS
from benchmarks.results import Results

LEADS = (
    ("tokenizers", WHOLE_CORPUS, 70),
    ("tokenizers", "english", 100),
    ("tiktoken", WHOLE_CORPUS, 15),
    ("gigatoken", WHOLE_CORPUS, 1),
)


class Target(NamedTuple):
    name: str
    measured: float
    unit: str
    bound: float
    at_least: bool

    def met(self) -> bool:
        return self.measured >= self.bound if self.at_least else self.measured <= self.bound


def targets(results: Results) -> Iterator[Target]:
    """Those that this run measured."""
    for peer, domain, bound in LEADS:
        for workers in results.worker_counts():
            if lead := results.lead_over(peer, domain, workers):
                name = f"Speed against {peer}: {domain}, --workers {workers}"
                yield Target(name, lead, "x", bound, at_least=True)
    if scaling := results.scaling(WHOLE_CORPUS):
        yield Target("Two workers against one", scaling, "x", 1.7, at_least=True)
    if cell := results.cell("tokenmill", WHOLE_CORPUS, 2):
        yield Target(
            "Peak memory, two workers", cell.peak_bytes() / 1e6, " MB", 400, at_least=False
        )
    if memory := results.memory:
        growth = memory.ten_times.peak_bytes / memory.once.peak_bytes
        yield Target("Peak memory on ten times the input", growth, "x", 1.1, at_least=False)
    for cost in results.formats:
        name = f"CPU time of {cost.name} input against plain plus decoding"
        yield Target(name, cost.ratio(), "x", 1.15, at_least=False)
    yield Target(
        "A three-line file", results.three_line_seconds["tokenmill"], " s", 0.3, at_least=False
    )
