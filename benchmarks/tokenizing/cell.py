"""What one tool measured on one input, and the figures that follow from it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median

from benchmarks.measure import Measurement
from benchmarks.tables import number


@dataclass
class Cell:
    """One tool on one domain, with one tokenizer and worker count."""

    tool: str
    method: str
    model: str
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

    def slice_mark(self) -> str:
        return " †" * (self.input_bytes < self.domain_bytes)

    def speed(self) -> str:
        spread = f" ±{self.spread():.0%}" * (len(self.runs) > 1)
        return number(self.rate()) + spread + self.slice_mark()

    def memory(self) -> str:
        return number(self.peak_bytes() / 1e6) + self.slice_mark()


def differences(cells: Iterable[Cell]) -> Iterator[str]:
    """A line for each tool, tokenizer and input whose ids aren't tokenmill's."""
    differing = {(c.tool, c.model, c.domain): c for c in cells if c.differing_documents}
    for cell in differing.values():
        yield (
            f"- {cell.tool}, {cell.model}, {cell.domain}{cell.slice_mark()}: "
            f"{cell.differing_documents:,} of {cell.documents:,} documents"
        )
