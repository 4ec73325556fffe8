"""The steps of `tokenmill bench pipeline`: the data set, the runners, and the sweep."""

from __future__ import annotations

import argparse
import importlib.util
import json
from collections.abc import Mapping
from pathlib import Path

from tokenmill import Error, UsageError, _native
from tokenmill._bench import _machine, _plots
from tokenmill._bench._text import one_line
from tokenmill._bench.pipeline import (
    RUNNERS,
    SOURCE_DEFAULTS,
    data,
    metrics_csv,
    plots,
    report,
    runners,
    sweep,
)
from tokenmill._bench.pipeline.data import DataSet, Source
from tokenmill._bench.pipeline.trial import Trials
from tokenmill._bench.result import write_file
from tokenmill._cli.bench._output import output_folder, publish, tell
from tokenmill._cli.bench._pipeline_paths import check_paths, check_report
from tokenmill._extras import install_extra
from tokenmill._recipe import flag_of
from tokenmill._text import counted, printable

DEFAULT_ROWS = 50_000


def run_steps(arguments: argparse.Namespace, source_options: Mapping[str, str | None]) -> None:
    given = [name for name, value in source_options.items() if value != SOURCE_DEFAULTS.get(name)]
    if given and arguments.source is None:
        raise UsageError(f"{flag_of(given[0])} says how to read --source; pass that too")
    source = Source(arguments.source or "wikitext", source_options)
    workers = {} if arguments.only == "data" else _workers(arguments)
    folder = output_folder(arguments)
    path = Path(arguments.input or folder / "sample_text.jsonl")
    check_paths(path, source, arguments.output, folder)
    if arguments.sweep:
        check_report(folder / "report.md")
    if arguments.source is None and path.exists():
        # Further rows come from where these did if that is the hub, and otherwise repeat these.
        origin = data.made_from(path) if arguments.input is None else None
        source = Source(
            origin if origin and origin in data.HUB_SOURCES else str(path.absolute()), {}
        )
    # On the results' own disk, from which finished files take their places without a copy.
    with _machine.work_folder(str(folder), "--output-dir") as work:
        if arguments.only == "data":
            found = _data_set(arguments, source, path, work)
            facts = {"input": str(path), "rows": found.rows, "repeated_rows": found.repeats_rows}
            line = printable(f"{path} has {counted(found.rows, 'row')}")
            print(json.dumps(facts) if arguments.json else line)
            return
        trials = Trials.with_tokenizer(arguments.tokenizer, work, tell)
        if arguments.only != "sweep":
            _compare(arguments, trials, _data_set(arguments, source, path, work), workers, folder)
        if arguments.sweep:
            _sweep(arguments, trials, _sweep_data(arguments, source, path, work), workers, folder)
    if not _plots.available():
        stale = f" (those in {folder} are from an earlier run)" if any(folder.glob("*.png")) else ""
        tell(f"For plots, {install_extra('plots')}{stale}")


def _workers(arguments: argparse.Namespace) -> dict[str, int]:
    """By runner, for those that are to run."""
    chosen = set(arguments.runner or RUNNERS)
    if "ray" in chosen and importlib.util.find_spec("ray") is None:
        if arguments.runner or arguments.actors:
            raise Error(f"the ray runner needs another package; {install_extra('ray')}")
        tell(f"Leaving out ray; for that, {install_extra('ray')}")
        chosen.remove("ray")
    workers = arguments.workers or _native.usable_cpus()
    counts = {"single": 1, "ray": arguments.actors or workers}
    return {runner: counts.get(runner, workers) for runner in RUNNERS if runner in chosen}


def _data_set(arguments: argparse.Namespace, source: Source, path: Path, work: Path) -> DataSet:
    asked = arguments.rows is not None or arguments.source is not None
    if path.exists() and not (asked and arguments.input is None):
        if asked:
            tell(f"tokenmill: warning: {path} exists and is used as it is; remove it to remake it")
        return DataSet.at(path)
    if path.exists() and data.made_from(path) is None:
        raise UsageError(f"{path}: it is not a data set that tokenmill made; move it first")
    if source.name == str(path.absolute()):
        raise UsageError(f"{path}: to make it anew, say from what, with --source")
    rows = arguments.rows or max(DEFAULT_ROWS, arguments.max_rows or 0)
    tell(one_line(f"Making {path}: {counted(rows, 'row')} of {source.label}"))
    return data.make(source, rows, path, work, tell)


def _sweep_data(arguments: argparse.Namespace, source: Source, path: Path, work: Path) -> DataSet:
    rows = arguments.sweep_rows[-1]
    is_current = arguments.only is None or arguments.source is None
    if path.exists() and is_current and (found := DataSet.at(path)).rows >= rows:
        return found
    tell(one_line(f"Making {counted(rows, 'row')} of {source.label} for the sweep"))
    return data.make(source, rows, work / "sweep" / source.label, work, tell)


def _compare(
    arguments: argparse.Namespace,
    trials: Trials,
    whole: DataSet,
    workers: dict[str, int],
    folder: Path,
) -> None:
    part = whole.cut(arguments.max_rows or whole.rows, trials.work)
    result = runners.run(trials, part, workers, arguments.repeats, folder)
    for runner in workers:
        output = Path(arguments.output or folder / f"output_{runner}.jsonl")
        runners.link_output(folder, runner, output, trials.work)
    if earlier := runners.add_earlier(result, folder):
        tell(f"Keeping the figures of {', '.join(earlier)} from an earlier run on the same rows")
    others = (runner for runner in RUNNERS if runner not in result.settings["workers"])
    if stale := [runner for runner in others if (folder / "intermediate" / runner).exists()]:
        tell(f"The files of {', '.join(stale)} are from another job, and are not in the figures")
    metrics = folder / "metrics.csv"
    metrics_csv.write(metrics, runners.csv_rows(result))
    publish(arguments, result, runners.summary(result), folder)
    tell(f"Saved {metrics}")
    if _plots.available():
        saved = plots.save_metrics(metrics_csv.read(metrics), folder)
        tell(f"Saved {', '.join(plot.name for plot in saved)} beside it")


def _sweep(
    arguments: argparse.Namespace,
    trials: Trials,
    rows: DataSet,
    workers: dict[str, int],
    folder: Path,
) -> None:
    most = arguments.workers or max(workers.values())
    counts = arguments.sweep_workers or sorted({most, *(1 << n for n in range(most.bit_length()))})
    found = sweep.run(trials, rows, arguments.sweep_rows, workers, counts, arguments.repeats)
    plot = "scaling.png" if _plots.available() else None
    page = report.markdown(found, arguments.hourly_price or 1, plot)
    write_file(folder / sweep.FILE, f"{found.result.to_json(indent=1)}\n".encode())
    write_file(folder / "report.md", page.encode())
    if plot:
        plots.save_scaling(found, folder / plot)
    if not arguments.json:
        print(page if arguments.only else f"\n{page}", end="")
    elif arguments.only:  # Otherwise the runners' result is the one object that is printed.
        print(found.result.to_json())
    tell(f"Saved {folder / 'report.md'}, and {sweep.FILE} beside it")
