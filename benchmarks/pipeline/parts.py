"""The measurements of the pipeline benchmark. Each gives a section of the report, and targets."""

import json
import random
import subprocess
import sys
from functools import cached_property
from pathlib import Path
from statistics import median

from benchmarks import corpus
from benchmarks.contenders import BIN, install_peers, peer_version
from benchmarks.measure import ROOT, empty_folder, measure, usable_cpus
from benchmarks.parts import Section, Setting
from benchmarks.targets import Target
from tokenmill._bench._machine import read_into_page_cache
from tokenmill._bench._text import figure, table, with_spread
from tokenmill._bench.pipeline import runners, sweep, trial
from tokenmill._bench.pipeline.data import DataSet
from tokenmill._bench.result import Metric, Result

BASELINE_ROWS = 200_000
THREADS_ROWS = (32_000, 200_000)
SWEEP_ROWS = (1_000, 32_000, 1_000_000)  # Few, since Ray takes seconds to start for each run.


class Bench(Setting):
    @cached_property
    def corpus_files(self) -> corpus.Files:
        corpus.ensure_built(self.home / "corpus")
        return corpus.files_of(self.home / "corpus", corpus.WHOLE_CORPUS)

    @cached_property
    def tokenizer(self) -> Path:
        """Fetched now, since the runs have no network."""
        trial.save_tokenizer("gpt2", folder := self.work / "gpt2")
        return folder

    @cached_property
    def rows(self) -> DataSet:
        """The corpus's distinct paragraphs in a random order, so that every size has one mix."""
        texts = (json.loads(line)["text"] for line in corpus.lines_of(self.corpus_files))
        paragraphs = [p for text in texts for p in text.split("\n\n" if "\n\n" in text else "\n")]
        random.Random(0).shuffle(paragraphs)
        source, path = self.work / "paragraphs.jsonl", self.work / "rows.jsonl"
        with source.open("w", encoding="utf-8") as out:
            out.writelines(f'{{"text":{json.dumps(paragraph)}}}\n' for paragraph in paragraphs)
        self.run(
            "data", "--only=data", "--source", source, "--input", path, "--rows", SWEEP_ROWS[-1]
        )
        source.unlink()
        if (made := DataSet.at(path)).repeats_rows:
            sys.exit(f"The corpus has fewer than {made.rows:,} distinct paragraphs.")
        return made

    def run(self, name: str, *flags: object) -> Path:
        """Runs the command with loopback as its only network, and returns its results' folder."""
        folder = self.work / name
        command = [ROOT / "tools/offline", BIN / "tokenmill", "bench", "pipeline"]
        usual = ["--output-dir", folder, "--tokenizer", self.tokenizer, "--repeats", self.repeats]
        words = [*map(str, [*command, *usual, *flags])]
        if subprocess.run(words, stdout=subprocess.DEVNULL, check=False).returncode != 0:
            sys.exit("`tokenmill bench pipeline` failed.")
        return folder

    def sweep(self, name: str, sizes: tuple[int, ...], *flags: object) -> Path:
        rows = f"--sweep-rows={','.join(map(str, sizes))}"
        return self.run(name, "--only=sweep", "--input", self.rows.path, rows, *flags)

    def keep(self, file: Path, name: str) -> None:
        file.replace(self.home / "pipeline" / name)


def against_python(bench: Bench) -> Section:
    """Whole processes, each held to one CPU."""
    data, out = bench.rows.cut(BASELINE_ROWS, bench.work), bench.work / "out"
    python, script = install_peers(bench.home / "pipeline-peers"), Path(__file__).parent
    peer = f"transformers {peer_version(python, 'transformers')}"
    arguments = [python, script / "baseline.py", data.path, bench.tokenizer, out]
    ours = trial.command(data.path, bench.tokenizer, "single", 1, out)
    commands = {"single": ours, f"Python, {peer}": [*map(str, arguments)]}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    peaks, outputs = {}, {}
    # The baseline takes so long that it runs once, with our runs on both sides of it.
    for name in ["single"] * bench.repeats + [*commands][1:] + ["single"] * bench.repeats:
        print(f"Running {name} on {data.rows:,} rows", file=sys.stderr)
        with empty_folder(out):
            read_into_page_cache((data.path,))
            measured = measure(commands[name], 1)
            seconds[name].append(measured.seconds)
            peaks[name], outputs[name] = measured.peak_bytes, trial.outputs_in(out)
    trial.check_same(outputs)
    rows, speeds = [["Program", "Runs", "Rows/s", "Peak MB"]], []
    for name, times in seconds.items():
        speeds.append(speed := Metric("rows/s", True, [data.rows / each for each in times]))
        rows.append([name, str(len(times)), with_spread(speed), figure(peaks[name] / 1e6)])
    size, written = data.path.stat().st_size, sum(file.bytes for file in outputs["single"].values())
    subject = (
        f"{data.rows:,} distinct rows, {size / 1e6:.0f} MB, on one CPU. Both wrote the same "
        f"{written / 1e6:.0f} MB, which only tokenmill syncs to disk."
    )
    lead = speeds[0].median / speeds[1].median
    return Section(
        f"## Against plain Python\n\n{subject}\n\n{table(rows, '<>>>')}",
        [Target("single against Python and transformers", lead, "x", 50, at_least=True)],
    )


def threads_against_single(bench: Bench) -> Section:
    """Apart from the whole sweep, since such short runs need more repeats."""
    cpus = len(usable_cpus())
    flags = ["--runner=single,threads", f"--workers={cpus}", f"--sweep-workers={cpus}"]
    folder = bench.sweep("threads", THREADS_ROWS, *flags, f"--repeats={10 * bench.repeats}")
    result, rows, targets = Result.load(folder / sweep.FILE), [["Rows", "single", "threads"]], []
    for size in THREADS_ROWS:
        points = sweep.Point("single", size, 1), sweep.Point("threads", size, cpus)
        single, threads = (result.metrics[f"{point.name}.rows_per_sec"] for point in points)
        rows.append([f"{size:,}", *map(with_spread, (single, threads))])
        name = f"threads against single, {size:,} rows"
        targets.append(Target(name, threads.median / single.median, "x", 1, at_least=True))
    subject = f"Rows a second of the whole process. Medians of {10 * bench.repeats} runs."
    return Section(f"## Threads against one\n\n{subject}\n\n{table(rows, '>>>')}", targets)


def scaling(bench: Bench) -> Section:
    folder = bench.sweep("sweep", SWEEP_ROWS)
    for name in (sweep.FILE, "scaling.png"):
        bench.keep(folder / name, name)
    return Section("#" + (folder / "report.md").read_text().replace("\n#", "\n##").strip(), [])


def whole_corpus(bench: Bench) -> Section:
    (path,) = corpus.concatenate(bench.corpus_files, bench.work / "corpus.jsonl")
    folder = bench.run("corpus", "--input", path, "--runner", "threads,ray")
    result = Result.load(folder / "pipeline.json")
    bench.keep(folder / "pipeline.json", "corpus.json")

    def seconds(runner: str, *left_out: str) -> float:
        repeats = (result.metrics[f"{runner}.{key}"].values for key in ("secs", *left_out))
        return float(median(whole - sum(parts) for whole, *parts in zip(*repeats, strict=True)))

    targets = [
        Target(name, seconds("threads", *keys) / seconds("ray", *keys), "x", 0.8, at_least=True)
        for name, keys in {
            "ray against threads, both after start-up": ["start_up"],
            "The same, without the joining that only this benchmark needs": ["start_up", "join"],
        }.items()
    ]
    return Section(f"## The whole corpus\n\n{runners.summary(result)}", targets)
