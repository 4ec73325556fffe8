"""Time ten public fine-tuning sets from rows to samples, beside `datasets`."""

from __future__ import annotations

import argparse
from pathlib import Path

from tokenmill import Error, UsageError
from tokenmill._bench.datasets.catalog import DATA_SETS, QUICK_SHARE
from tokenmill._cli.bench import _flags
from tokenmill._cli.bench._output import output_folder, publish, tell
from tokenmill._cli.flags import positive_amount

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
EXAMPLES = (
    "tokenmill bench datasets --quick --stand-ins missing",
    "tokenmill bench datasets --datasets alpaca_small,metamath --output base.json",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    text = f"some of {', '.join(DATA_SETS)} (default: all)"
    _flags.add_names(parser, "--datasets", _flags.some_of(DATA_SETS), text)
    add(
        "--input",
        metavar="DIR",
        help="a folder that has them, as NAME.json, NAME.parquet and so on (default: the hub)",
    )
    add(
        "--stand-ins",
        choices=("missing", "all"),
        metavar="missing|all",
        help="use generated rows, labelled so, for the sets that can't be fetched or for all "
        "(default: for none)",
    )
    add(
        "--max-rows",
        type=positive_amount,
        metavar="N",
        help="use only each set's first rows (default: 1,000 to 10,000, by set)",
    )
    _flags.add_repeats(parser, None, "3")
    add("--quick", action="store_true", help="a tenth of the rows, and one repeat")
    text = f"as `tokenmill prepare` takes it (default: {TOKENIZER})"
    add("--tokenizer", default=TOKENIZER, metavar="NAME", help=text)
    _flags.add_from_prepare(parser, ["chat_template"])
    _flags.add_peers(parser, ["datasets"])
    add("--output", metavar="FILE", help="the result (default: datasets.json in --output-dir)")
    _flags.add_folders(parser, "about 1 GB of data")


def run(arguments: argparse.Namespace) -> None:
    keys = _flags.chosen(arguments.datasets, DATA_SETS)
    data = None if arguments.input is None else Path(arguments.input)
    if data and not data.is_dir():
        raise UsageError(f"{data}: --input takes a folder, and this is none")
    output = None if arguments.output is None else Path(arguments.output)
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise UsageError(f"{output}: --output takes the name of a file, in a folder that exists")
    from tokenmill._bench.datasets import report, runs

    output = output or output_folder(arguments) / "datasets.json"
    share = QUICK_SHARE if arguments.quick else 1
    settings = runs.Settings(
        rows={key: arguments.max_rows or round(DATA_SETS[key].rows * share) for key in keys},
        repeats=arguments.repeats or (1 if arguments.quick else 3),
        tokenizer=arguments.tokenizer,
        chat_template=arguments.chat_template,
        data_folder=data,
        stand_ins=arguments.stand_ins,
        with_peer=arguments.peers != [],
        folder=arguments.tmp_dir,
    )
    result = runs.run(settings, tell)
    publish(arguments, result, report.summary(result), output.parent, output.name)
    found = result.settings["datasets"]
    if failed := [
        key for key in found if found[key]["source"] and key not in runs.measured(result)
    ]:
        raise Error(f"{failed[0]} failed in {found[failed[0]]['failed']}")
    if not result.metrics:
        raise Error(
            "no data set was fetched; name a folder that has them with --input, or pass "
            "--stand-ins missing for generated rows"
        )
