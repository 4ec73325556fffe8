"""Time ten public fine-tuning data sets from raw rows to samples, beside `datasets`."""

from __future__ import annotations

import argparse

from tokenmill import Error, UsageError
from tokenmill.cli.bench._shared import (
    count,
    folder_flags,
    output_folder,
    prepare_flags,
    publish,
    tell,
)

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--datasets", metavar="A,B", help="some keys, such as alpaca_small (default: all ten)")
    add("--quick", action="store_true", help="a tenth of the rows, and one repeat")
    add("--rows", type=count, metavar="N", help="of each set (default: 1,000 to 10,000, by set)")
    add("--repeats", type=count, metavar="N", help="of each measurement (default: 3)")
    add("--data-dir", metavar="DIR", help="read KEY.json, KEY.parquet and so on there, not the hub")
    add(
        "--stand-ins",
        choices=("missing", "all"),
        help="use generated rows, labelled so: for the sets that can't be fetched, or for all",
    )
    add("--tokenizer", default=TOKENIZER, metavar="NAME", help=f"(default: {TOKENIZER})")
    prepare_flags(parser, ["chat_template"])
    add("--no-peer", action="store_true", help="leave out `datasets`")
    add("--output", metavar="FILE", help="where to save the result, in place of --output-dir")
    folder_flags(parser, "about 1 GB of data")


def run(arguments: argparse.Namespace) -> None:
    from pathlib import Path

    from tokenmill.bench.datasets.catalog import DATA_SETS, QUICK_SHARE

    keys = [*DATA_SETS]
    if arguments.datasets is not None:
        keys = arguments.datasets.replace(" ", "").split(",")
    if unknown := [key for key in keys if key not in DATA_SETS]:
        raise UsageError(f"--datasets takes some of {','.join(DATA_SETS)}, not {unknown[0]!r}")
    data = None if arguments.data_dir is None else Path(arguments.data_dir)
    if data and not data.is_dir():
        raise UsageError(f"{data}: --data-dir takes a folder, and this is none")
    output = None if arguments.output is None else Path(arguments.output)
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise UsageError(f"{output}: --output takes the name of a file, in a folder that exists")
    from tokenmill.bench.datasets import runs

    output = output or output_folder(arguments) / "datasets.json"
    share = QUICK_SHARE if arguments.quick else 1
    settings = runs.Settings(
        rows={key: arguments.rows or round(DATA_SETS[key].rows * share) for key in keys},
        repeats=arguments.repeats or (1 if arguments.quick else 3),
        tokenizer=arguments.tokenizer,
        chat_template=arguments.chat_template,
        data_folder=data,
        stand_ins=arguments.stand_ins,
        with_peer=not arguments.no_peer,
        folder=arguments.tmp_dir,
    )
    result = runs.run(settings, tell)
    publish(arguments, result, runs.summary(result), output.parent, output.name)
    found = result.settings["datasets"]
    if failed := [
        key for key in found if found[key]["source"] and key not in runs.measured(result)
    ]:
        raise Error(f"{failed[0]} failed in {found[failed[0]]['failed']}")
    if not result.metrics:
        raise Error(
            "no data set was fetched; name a folder that has them with --data-dir, or pass "
            "--stand-ins missing for generated rows"
        )
