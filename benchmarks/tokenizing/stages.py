"""Where tokenmill's time goes, beside the time that merely parsing the JSON takes."""

import json
from collections.abc import Iterator
from statistics import median

from benchmarks import corpus, models
from benchmarks.contenders import Tokenmill
from benchmarks.measure import PROGRAMS, empty_folder, measure
from benchmarks.tables import number, table, times
from benchmarks.tokenizing.bench import Bench, Report


def _seconds(bench: Bench, model: str, files: corpus.Files) -> dict[str, float]:
    with empty_folder(bench.work / "out") as out:
        command = Tokenmill(str(bench.tokenizer(model))).command(files, out, bench.workers)
        run = measure(command, bench.workers)
        report = json.loads((out / "report.json").read_text())
    by_name = report["stages"].items()
    return {
        "Wall": run.seconds,
        "Start and exit": run.seconds - report["seconds"],
        **{name.replace("_", " ").capitalize(): stage["seconds"] for name, stage in by_name},
        "CPU": run.cpu_seconds,
        "simdjson": measure([str(PROGRAMS / "parse_json"), *map(str, files)], 1).cpu_seconds,
    }


def stages(bench: Bench) -> Iterator[Report]:
    files = bench.files(corpus.WHOLE_CORPUS)
    megabytes = corpus.size_of(files) / 1e6
    title = f"Seconds by stage on {number(megabytes)} MB, --workers {bench.workers}"
    rows, records = [], []
    for model in bench.models(models.GRID):
        runs = [_seconds(bench, model, files) for _ in range(bench.repeats)]
        records += [{"model": model, "seconds": run} for run in runs]
        seconds = {name: median(run[name] for run in runs) for name in runs[0]}
        ratio = times(seconds["CPU"] / seconds["simdjson"])
        rows.append([model, *map(number, seconds.values()), ratio])
        text = (
            "Stages are summed over the workers, and CPU is that of the whole process. simdjson is "
            "the ceiling: the CPU time of a program that only reads the files and takes each "
            "record's text, run in turns with tokenmill."
        )
        header = ["Tokenizer", *seconds, "CPU / simdjson"]
        yield Report([table(title, header, rows), text], [], records)
