"""Results as Markdown, for the terminal and for docs/performance.md."""

from collections.abc import Iterable, Iterator

from benchmarks.results import Cell, Results
from benchmarks.targets import Target, targets


def number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def times(factor: float | None) -> str:
    return f"{number(factor)}x" if factor else ""


def table(title: str, header: list[str], rows: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0]] + ["-" * (width - 1) + ":" for width in widths[1:]]
    lines = [
        [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        for row in (header, rule, *rows)
    ]
    return f"### {title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def cells_of(results: Results, domain: str, workers: int) -> list[Cell]:
    return [cell for cell in results.cells if (cell.domain, cell.workers) == (domain, workers)]


def slice_mark(cell: Cell) -> str:
    return " †" if cell.input_bytes < cell.domain_bytes else ""


def speed_table(results: Results, workers: int) -> str:
    peers = [tool for tool in results.versions if tool != "tokenmill"]
    header = ["Domain", "MB", *results.versions, *(f"vs {peer}" for peer in peers)]
    with_scaling = workers == 2 and 1 in results.worker_counts()
    rows = []
    for domain in results.domains():
        cells = cells_of(results, domain, workers)
        row = [domain, number(cells[0].domain_bytes / 1e6)]
        row += (f"{number(c.rate())} ±{c.spread():.0%}{slice_mark(c)}" for c in cells)
        row += (times(results.lead_over(peer, domain, workers)) for peer in peers)
        rows.append(row + [times(results.scaling(domain))] * with_scaling)
    return table(f"MB/s, --workers {workers}", header + ["vs 1 worker"] * with_scaling, rows)


def memory_table(results: Results, workers: int) -> str:
    rows = [
        [domain]
        + [number(c.peak_bytes() / 1e6) + slice_mark(c) for c in cells_of(results, domain, workers)]
        for domain in results.domains()
    ]
    return table(f"Peak memory in MB, --workers {workers}", ["Domain", *results.versions], rows)


def format_table(results: Results) -> str:
    header = ["Input", "Plain JSONL", "Decoding alone", "Run", "Run / both", "Cores busy"]
    rows = [
        [c.name, *map(number, (c.plain, c.decoding, c.run)), times(c.ratio()), f"{c.busy:.0%}"]
        for c in results.formats
    ]
    return table(f"CPU seconds by input, --workers {results.formats[0].workers}", header, rows)


def target_table(measured: Iterable[Target]) -> str:
    rows = [
        [
            target.name,
            number(target.measured) + target.unit,
            f"{'≥' if target.at_least else '≤'} {target.bound}{target.unit}",
            "met" if target.met() else "missed",
        ]
        for target in measured
    ]
    return table("Targets", ["Figure", "Measured", "Target", "Result"], rows)


def notes(results: Results) -> Iterator[str]:
    if any(map(slice_mark, results.cells)):
        yield "† Ran on an even slice of the domain."
    if memory := results.memory:
        yield (
            f"With --workers {memory.workers}, tokenmill peaks at "
            f"{number(memory.once.peak_bytes / 1e6)} MB on one file of "
            f"{number(memory.input_bytes / 1e6)} MB, and at "
            f"{number(memory.ten_times.peak_bytes / 1e6)} MB on one of ten times that size."
        )
    start_ups = (f"{tool} {seconds:.2f} s" for tool, seconds in results.three_line_seconds.items())
    yield f"A three-line file: {', '.join(start_ups)}."
    differing = [cell for cell in results.cells if cell.differing_documents]
    for cell in differing:
        yield (
            f"**Ids differ** in {cell.differing_documents:,} of {cell.documents:,} documents: "
            f"{cell.tool}, {cell.domain}, --workers {cell.workers}."
        )
    if results.cells and not differing:
        yield "Every tool and worker count gave the same ids for every document."


def markdown(results: Results, repeats: int) -> str:
    versions = ", ".join(f"{tool} {version}" for tool, version in results.versions.items())
    parts = [
        f"{results.machine}. Tokenizer: {results.tokenizer}. {versions}. "
        f"Medians of {repeats} runs, ± half their range.",
        *(speed_table(results, workers) for workers in results.worker_counts()),
        *(memory_table(results, workers) for workers in results.worker_counts()[-1:]),
        *([format_table(results)] if results.formats else []),
        *notes(results),
        target_table(targets(results)),
    ]
    return "\n\n".join(parts) + "\n"
