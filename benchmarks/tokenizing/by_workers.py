"""One tokenizer on each domain, on one worker and on several, against three peers."""

from collections.abc import Iterator

from benchmarks.contenders import ORACLE
from benchmarks.corpus import WHOLE_CORPUS
from benchmarks.tables import number, table, times
from benchmarks.targets import Target
from benchmarks.tokenizing.bench import Bench, Report
from benchmarks.tokenizing.cell import Cell

RIVALS = ["gigatoken", "tiktoken", ORACLE]
LEADS = (
    (ORACLE, WHOLE_CORPUS, 70),
    (ORACLE, "english", 100),
    ("tiktoken", WHOLE_CORPUS, 15),
    ("gigatoken", WHOLE_CORPUS, 1),
)

Cells = dict[tuple[str, str, int], Cell]  # By tool, domain and workers.


def _tables(model: str, cells: Cells) -> Iterator[str]:
    tools, domains, counts = (list(dict.fromkeys(keys)) for keys in zip(*cells, strict=True))
    for workers in counts:
        rows = []
        for domain in domains:
            ours, *peers = (cells[tool, domain, workers] for tool in tools)
            rivals = peers + [cells["tokenmill", domain, 1]] * (workers > 1)
            speeds = (cell.speed() for cell in (ours, *peers))
            leads = (times(ours.rate() / rival.rate()) for rival in rivals)
            rows.append([domain, number(ours.domain_bytes / 1e6), *speeds, *leads])
        against = (f"vs {rival}" for rival in tools[1:] + ["1 worker"] * (workers > 1))
        yield table(f"MB/s: {model}, --workers {workers}", ["Domain", "MB", *tools, *against], rows)
    most = counts[-1]
    rows = [[domain, *(cells[tool, domain, most].memory() for tool in tools)] for domain in domains]
    yield table(f"Peak memory in MB: {model}, --workers {most}", ["Domain", *tools], rows)


def _targets(cells: Cells) -> Iterator[Target]:
    for peer, domain, bound in LEADS:
        for workers in (1, 2):
            if theirs := cells.get((peer, domain, workers)):
                lead = cells["tokenmill", domain, workers].rate() / theirs.rate()
                name = f"Speed against {peer}: {domain}, --workers {workers}"
                yield Target(name, lead, "x", bound, at_least=True)
    if two := cells.get(("tokenmill", WHOLE_CORPUS, 2)):
        scaling = two.rate() / cells["tokenmill", WHOLE_CORPUS, 1].rate()
        yield Target("Two workers against one", scaling, "x", 1.7, at_least=True)
        yield Target("Peak memory, two workers", two.peak_bytes() / 1e6, " MB", 400, at_least=False)


def by_workers(bench: Bench) -> Iterator[Report]:
    cells: Cells = {}
    for model in bench.models(["gpt2"])[:1]:
        for domain in bench.domains:
            counts = sorted({1, bench.workers})
            races = [race for n in counts for race in bench.races_alone(model, domain, n, RIVALS)]
            bench.comparison(model).repeat(races, bench.repeats)
            for cell in (race.best() for race in races):
                cells[cell.tool, domain, cell.workers] = cell
            yield Report([*_tables(model, cells)], [*_targets(cells)], [*cells.values()])
