"""What a benchmark run measured, and the figures that follow from it."""

from dataclasses import dataclass, field
from statistics import median

from benchmarks.input_formats import FormatCost
from benchmarks.measure import Measurement


@dataclass
class Cell:
    """One tool on one domain with one worker count."""

    tool: str
    method: str
    domain: str
    workers: int
    domain_bytes: int
    input_bytes: int  # Fewer than domain_bytes where the tool ran on a slice.
    start_up_seconds: float
    runs: list[Measurement]
    documents: int
    differing_documents: int

    def rates(self) -> list[float]:
        """MB/s on the whole domain. A slice's time is scaled up, but its start-up counts once."""
        rest = self.domain_bytes / self.input_bytes - 1
        times = (r.seconds + rest * max(r.seconds - self.start_up_seconds, 0) for r in self.runs)
        return [self.domain_bytes / 1e6 / seconds for seconds in times]

    def rate(self) -> float:
        return median(self.rates())

    def spread(self) -> float:
        """Half the range of the rates, as a share of their median."""
        return (max(self.rates()) - min(self.rates())) / 2 / self.rate()

    def peak_bytes(self) -> float:
        return max(run.peak_bytes for run in self.runs)


@dataclass(frozen=True)
class MemoryGrowth:
    workers: int
    input_bytes: int
    once: Measurement
    ten_times: Measurement


@dataclass
class Results:
    machine: str
    tokenizer: str
    versions: dict[str, str]
    three_line_seconds: dict[str, float] = field(default_factory=dict)
    cells: list[Cell] = field(default_factory=list)
    memory: MemoryGrowth | None = None
    formats: list[FormatCost] = field(default_factory=list)

    def cell(self, tool: str, domain: str, workers: int) -> Cell | None:
        wanted = (tool, domain, workers)
        return next((c for c in self.cells if (c.tool, c.domain, c.workers) == wanted), None)

    def domains(self) -> list[str]:
        return list(dict.fromkeys(cell.domain for cell in self.cells))

    def worker_counts(self) -> list[int]:
        return sorted({cell.workers for cell in self.cells})

    def lead_over(self, peer: str, domain: str, workers: int) -> float | None:
        return ratio(self.cell("tokenmill", domain, workers), self.cell(peer, domain, workers))

    def scaling(self, domain: str) -> float | None:
        return ratio(self.cell("tokenmill", domain, 2), self.cell("tokenmill", domain, 1))


def ratio(first: Cell | None, second: Cell | None) -> float | None:
    return first.rate() / second.rate() if first and second else None
