"""Compares the runners on one data set, and keeps what each wrote."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

from tokenmill import Error
from tokenmill._bench import _machine
from tokenmill._bench._text import figure, one_line, table, with_spread
from tokenmill._bench.pipeline import RUNNERS, STAGES, metrics_csv
from tokenmill._bench.pipeline.data import DataSet, move
from tokenmill._bench.pipeline.trial import Outputs, Trials, Written, check_same, outputs_in
from tokenmill._bench.result import Result
from tokenmill._text import counted

REPEATED = "The data set repeats its rows, which flatters the tokenizer's cache."
COLUMNS = {
    "secs": "Seconds",
    "rows_per_sec": "Rows/s",
    "start_up": "Start-up, s",
    "rows_per_sec_after_start_up": "Rows/s after start-up",
    "peak_mb": "Peak MB",
}
# If these agree, an earlier result is of the same job.
JOB_SETTINGS = ("input_sha256", "tokenizer", "tokenizer_sha256", "repeats")


def new_result(trials: Trials, settings: dict[str, Any], with_ray: bool) -> Result:
    tokenizer = Written.to(trials.work / "tokenizer/tokenizer.json").sha256
    settings |= {"tokenizer": trials.tokenizer_name, "tokenizer_sha256": tokenizer}
    versions = _machine.versions(*["ray"] * with_ray)
    return Result("pipeline", settings, _machine.hardware(trials.work), versions)


def run(
    trials: Trials, data: DataSet, workers: Mapping[str, int], repeats: int, folder: Path
) -> Result:
    """`workers` is by runner."""
    settings = {
        "input": data.path.name,
        "input_sha256": Written.to(data.path).sha256,
        "repeated_rows": data.repeats_rows,
        "repeats": repeats,
        "workers": dict(workers),
    }
    result = new_result(trials, settings, "ray" in workers)
    outputs: dict[str, Outputs] = {}
    # The runners take turns, so that a slow spell of the machine doesn't fall on one of them.
    for number in range(1, repeats + 1):
        for runner, count in workers.items():
            trials.tell(f"Running {runner}: repeat {number} of {repeats}")
            trial = trials.run(data, runner, count)
            trial.record(result, runner)
            if number == repeats:
                outputs[runner] = outputs_in(trials.out)
                trials.out.rename(trials.work / f"from-{runner}")
    check_same(outputs)
    for runner, name in product(workers, (f"{stage}.jsonl" for stage in STAGES)):
        move(trials.work / f"from-{runner}" / name, folder / "intermediate" / runner / name)
    written = {stage: file._asdict() for stage, file in outputs[runner].items()}
    result.settings |= {"rows": trial.rows, "tokens": trial.tokens, "outputs": written}
    return result


def link_output(folder: Path, runner: str, goal: Path, work: Path) -> None:
    """The last stage's rows are the output. A link spares a copy, where the disk allows one."""
    formatted, link = folder / "intermediate" / runner / "formatted.jsonl", work / "link"
    try:
        os.link(formatted, link)
    except OSError:
        shutil.copyfile(formatted, link)
    move(link, goal)
    link.unlink(missing_ok=True)  # Renaming leaves it if the goal is that very file.


def add_earlier(result: Result, folder: Path) -> list[str]:
    """Takes in the folder's result for other runners on the same job, and names those."""
    try:
        earlier = Result.load(folder / "pipeline.json")
    except Error:
        return []
    workers = earlier.settings.get("workers")
    if (
        not isinstance(workers, dict)
        or earlier.hardware != result.hardware
        or earlier.versions.get("tokenmill") != result.versions["tokenmill"]
        or any(earlier.settings.get(key) != result.settings[key] for key in JOB_SETTINGS)
    ):
        return []
    others = [
        runner
        for runner in RUNNERS
        if runner in workers.keys() - result.settings["workers"].keys()
        and all(f"{runner}.{key}" in earlier.metrics for key in COLUMNS)
    ]
    if others and earlier.settings.get("outputs") != result.settings["outputs"]:
        raise Error(
            f"this run and the earlier {others[0]} wrote different rows; please report this"
        )
    for runner in others:
        result.metrics |= {n: m for n, m in earlier.metrics.items() if n.startswith(f"{runner}.")}
    workers = {runner: workers[runner] for runner in others} | result.settings["workers"]
    result.settings["workers"] = {
        runner: workers[runner] for runner in RUNNERS if runner in workers
    }
    if "ray" in others:
        result.versions["ray"] = earlier.versions.get("ray")
    return others


def csv_rows(result: Result) -> list[metrics_csv.Row]:
    rows, outputs = result.settings["rows"], result.settings["outputs"]
    return [
        metrics_csv.Row(
            runner,
            rows,
            seconds := result.metrics[f"{runner}.secs"].median,
            rows / seconds,
            result.metrics[f"{runner}.peak_mb"].median,
            outputs["formatted"]["bytes"],
            *(outputs[stage]["rows"] for stage in STAGES),
        )
        for runner in result.settings["workers"]
    ]


def summary(result: Result) -> str:
    settings = result.settings
    rows = [["Runner", "Workers", *COLUMNS.values()]]
    baseline = result.metrics.get("single.secs") if len(settings["workers"]) > 1 else None
    rows[0] += ["Against single"] * bool(baseline)
    for runner, workers in settings["workers"].items():
        figures = (with_spread(result.metrics[f"{runner}.{key}"]) for key in COLUMNS)
        rows.append([runner, one_line(str(workers)), *figures])
        if baseline:
            rows[-1].append(f"{baseline.median / result.metrics[f'{runner}.secs'].median:.2f}x")
    subject = one_line(
        f"{counted(settings['rows'], 'row')} of {settings['input']}, "
        f"{counted(settings['tokens'], 'token')} of {settings['tokenizer']}, "
        f"{figure(settings['outputs']['formatted']['bytes'] / 1e6)} MB of output:"
    )
    notes = ["All runners wrote the same files."] * (len(settings["workers"]) > 1)
    if settings["repeats"] > 1:
        notes.append(f"Medians of {settings['repeats']} runs ± half their range.")
    notes += [REPEATED] * settings["repeated_rows"]
    return "\n\n".join(
        [subject, table(rows, "<" + ">" * (len(rows[0]) - 1)), "\n".join(notes)]
    ).rstrip()
