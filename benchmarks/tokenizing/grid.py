"""tokenmill against the best peer, for each tokenizer and domain, and on zstd input."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import geometric_mean

from benchmarks import models
from benchmarks.contenders import ORACLE, PEERS
from benchmarks.corpus import WHOLE_CORPUS
from benchmarks.tables import number, table, times
from benchmarks.targets import Target
from benchmarks.tokenizing.bench import Bench, Report
from benchmarks.tokenizing.cell import Cell
from benchmarks.tokenizing.comparison import Case
from benchmarks.tokenizing.input_formats import store_as

RIVALS = ("gigatoken", "snaptokens", "fastokens", "tokenizers-1", ORACLE)
HOPELESS = 4  # A slow peer isn't entered if its trial puts it this many times behind the best.
CHANCES = 2  # For a spare method to come within reach, with each tokenizer.


@dataclass
class Outcome:
    ours: Cell
    best: Cell
    others: list[Cell]
    losers: dict[str, str]

    def lead(self) -> float:
        return self.ours.rate() / self.best.rate()

    def memory_share(self) -> float:
        return self.ours.peak_bytes() / self.best.peak_bytes()


def _contest(bench: Bench, model: str, case: Case, favourite: str) -> Outcome:
    """The favourite runs first, so that the others can be stopped sooner."""
    comparison = bench.comparison(model)
    names = sorted(RIVALS, key=lambda name: name != favourite)
    trials = {name: trial for name in names if (trial := bench.trial(model, name))}
    ours, theirs = comparison.race(case, [comparison.ours]), comparison.race(case, [])
    for name, trial in trials.items():
        kind, estimate = PEERS[name], replace(trial, domain_bytes=case.domain_bytes).rate()
        if kind.slice_bytes and theirs.finishers and estimate * HOPELESS < theirs.best().rate():
            theirs.losers[name] = f"about {number(estimate)} MB/s, going by a slice"
        else:
            comparison.race(case, bench.peers(model, name, kind.methods), theirs)
    if not theirs.finishers:
        sys.exit(f"No peer ran {model} on {case.domain}; choose others with --peers.")
    for name in dict.fromkeys(tool.name for tool, _ in theirs.leaders(bench.reach)):
        for peer in bench.peers(model, name, PEERS[name].spare_methods):
            if comparison.in_time[name, peer.method] == [False] * CHANCES:
                theirs.losers[f"{name} ({peer.method})"] = "never within reach on smaller inputs"
            else:
                comparison.race(case, [peer], theirs)
    comparison.repeat([ours, theirs], bench.repeats)
    best = theirs.best()
    others = [cell for cell in theirs.cells() if cell is not best]
    return Outcome(ours.best(), best, others, theirs.losers)


def _outcomes(bench: Bench, cases: list[Case]) -> Iterator[list[Outcome]]:
    outcomes: list[Outcome] = []
    for model in bench.models(models.GRID):
        # The smallest are CJK and English, which are the least alike.
        for case in sorted(cases, key=lambda case: case.domain_bytes):
            favourite = outcomes[-1].best.tool if outcomes else RIVALS[0]
            outcomes.append(_contest(bench, model, case, favourite))
            print(*_row(outcomes[-1]), sep=" | ", file=sys.stderr)
            yield outcomes


def _row(outcome: Outcome) -> list[str]:
    ours, best = outcome.ours, outcome.best
    speeds = [ours.speed(), f"{best.tool} ({best.method})", best.speed(), times(outcome.lead())]
    memories = [ours.memory(), best.memory(), times(outcome.memory_share())]
    return [ours.model, ours.domain, *speeds, *memories]


def _details(title: str, outcomes: list[Outcome]) -> str:
    header = ["Tokenizer", "Domain", "tokenmill, MB/s", "Best peer", "Its MB/s", "Lead"]
    header += ["tokenmill, peak MB", "Its peak MB", "Share"]
    return table(title, header, list(map(_row, outcomes)))


def _overview(outcomes: list[Outcome]) -> str:
    leads = {(each.ours.domain, each.ours.model): each.lead() for each in outcomes}
    domains, columns = (list(dict.fromkeys(names)) for names in zip(*leads, strict=True))
    rows = [[name, *(times(leads.get((name, model))) for model in columns)] for name in domains]
    return table("Lead over the best peer", ["Domain", *columns], rows)


def _targets(what: str, values: list[float], bounds: tuple[float, float]) -> Iterator[Target]:
    """For the geometric mean and the worst cell. A bound under 1 is a ceiling."""
    if values:
        at_least = bounds[0] >= 1
        mean, worst = geometric_mean(values), min(values) if at_least else max(values)
        yield Target(f"{what}: geometric mean of {len(values)}", mean, "x", bounds[0], at_least)
        yield Target(f"{what}: worst cell", worst, "x", bounds[1], at_least)


def grid(bench: Bench) -> Iterator[Report]:
    cases = [bench.case(domain) for domain in bench.domains if domain != WHOLE_CORPUS]
    for outcomes in _outcomes(bench, cases):
        on_cjk = [each.lead() for each in outcomes if each.ours.domain == "cjk"]
        shares = [each.memory_share() for each in outcomes]
        targets = [
            *_targets("Lead over the best peer", [each.lead() for each in outcomes], (1.5, 1)),
            *_targets("Lead on CJK", on_cjk, (2, 2)),
            *_targets("Share of the best peer's memory", shares, (0.5, 0.5)),
        ]
        details = _details(f"Each cell, --workers {bench.workers}", outcomes)
        yield Report([_overview(outcomes), details], targets, outcomes)


def zstd(bench: Bench) -> Iterator[Report]:
    """A file a domain, since a peer may decompress each file on one thread."""
    plain = bench.case(WHOLE_CORPUS)
    packed = tuple(bench.work / f"{path.name}.zst" for path in plain.files)
    for source, path in zip(plain.files, packed, strict=True):
        store_as("zstd", source, path)
    for outcomes in _outcomes(bench, [replace(plain, domain="all, zstd", files=packed)]):
        shares = [each.memory_share() for each in outcomes]
        targets = [
            *_targets("Lead on zstd input", [each.lead() for each in outcomes], (2, 2)),
            *_targets("Share of the best peer's memory on zstd input", shares, (0.5, 0.5)),
        ]
        title = f"zstd input, in MB/s of JSONL, --workers {bench.workers}"
        yield Report([_details(title, outcomes)], targets, outcomes)
