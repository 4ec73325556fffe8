"""BPE, WordPiece and Unigram against `tokenizers` 0.23, on the whole corpus."""

from collections.abc import Iterator

from benchmarks import models
from benchmarks.contenders import ORACLE
from benchmarks.corpus import WHOLE_CORPUS
from benchmarks.tables import table, times
from benchmarks.targets import Target
from benchmarks.tokenizing.bench import Bench, Report

LEADS = {"gpt2": 150} | dict.fromkeys(models.WORDPIECE_AND_UNIGRAM, 30)


def families(bench: Bench) -> Iterator[Report]:
    title = f"The whole corpus against tokenizers 0.23, --workers {bench.workers}"
    header = ["Tokenizer", "tokenmill, MB/s", "tokenizers, MB/s", "Lead", "tokenmill, peak MB"]
    rows, targets, cells = [], [], []
    for model in bench.models([*LEADS]) if bench.python_of(ORACLE) else []:
        races = list(bench.races_alone(model, WHOLE_CORPUS, bench.workers, [ORACLE]))
        bench.comparison(model).repeat(races, bench.repeats)
        ours, theirs = (race.best() for race in races)
        lead = ours.rate() / theirs.rate()
        rows.append([model, ours.speed(), theirs.speed(), times(lead), ours.memory()])
        cells += [cell for race in races for cell in race.cells()]
        if model in LEADS:
            name = f"Lead over tokenizers 0.23: {model}"
            targets.append(Target(name, lead, "x", LEADS[model], at_least=True))
        yield Report([table(title, header, rows)], targets, cells)
