"""Draw the plots of `bench pipeline` from its metrics.csv."""

from __future__ import annotations

import argparse

from tokenmill import Error
from tokenmill._cli.bench._output import output_folder
from tokenmill._extras import install_extra
from tokenmill._text import printable

EXAMPLES = (
    "tokenmill bench plot",
    "tokenmill bench plot --metrics results/metrics.csv -o plots",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--metrics",
        default="bench-results/metrics.csv",
        metavar="FILE",
        help="the figures (default: bench-results/metrics.csv)",
    )
    add("-o", "--output-dir", metavar="DIR", help="the folder for the plots (default: that file's)")


def run(arguments: argparse.Namespace) -> None:
    import json
    from pathlib import Path

    from tokenmill._bench import _plots
    from tokenmill._bench.pipeline import metrics_csv, plots

    metrics = Path(arguments.metrics)
    rows = metrics_csv.read(metrics)
    if not _plots.available():
        raise Error(f"plots need matplotlib; {install_extra('plots')}")
    folder = metrics.parent if arguments.output_dir is None else output_folder(arguments)
    saved = [*map(str, plots.save_metrics(rows, folder))]
    lines = "\n".join(f"Saved {printable(path)}" for path in saved)
    print(json.dumps({"plots": saved}) if arguments.json else lines)
