"""The ends of the range of inputs: three lines, and ten times the corpus."""

from collections.abc import Iterator

from benchmarks import corpus
from benchmarks.contenders import PEERS, Contender
from benchmarks.tables import number
from benchmarks.targets import Target
from benchmarks.tokenizing.bench import Bench, Report


def start_up(bench: Bench) -> Iterator[Report]:
    for model in bench.models(["gpt2"])[:1]:
        comparison = bench.comparison(model)
        tools: list[Contender] = [comparison.ours]
        for name in filter(lambda name: bench.trial(comparison.model, name), PEERS):
            tools += bench.peers(model, name, PEERS[name].methods[:1])
        seconds = {
            tool.name: comparison.start_up_seconds(tool, bench.workers, bench.repeats)
            for tool in tools
        }
        times = ", ".join(f"{name} {value:.2f} s" for name, value in seconds.items())
        target = Target("A three-line file", seconds["tokenmill"], " s", 0.3, at_least=False)
        yield Report([f"A three-line file, with {model}: {times}."], [target], [seconds])


def memory_growth(bench: Bench) -> Iterator[Report]:
    """On one file each time, since memory is likelier to follow a file's size than a count."""
    files, path = bench.files(corpus.WHOLE_CORPUS), bench.work / "concatenated.jsonl"
    for model in bench.models(["gpt2"])[:1]:
        comparison = bench.comparison(model)
        once, ten_times = (
            comparison.run(comparison.ours, corpus.concatenate(files * copies, path), bench.workers)
            for copies in (1, 10)
        )
        path.unlink()
        text = (
            f"With {model} and --workers {bench.workers}, tokenmill peaks at "
            f"{number(once.peak_bytes / 1e6)} MB on one file of "
            f"{number(corpus.size_of(files) / 1e6)} MB, and at "
            f"{number(ten_times.peak_bytes / 1e6)} MB on one of ten times that size."
        )
        growth = ten_times.peak_bytes / once.peak_bytes
        target = Target("Peak memory on ten times the input", growth, "x", 1.1, at_least=False)
        yield Report([text], [target], [once, ten_times])
