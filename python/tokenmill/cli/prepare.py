"""Tokenize JSON Lines into Megatron shards."""

import argparse
import json

from tokenmill import _native, _prepare
from tokenmill.cli.progress import ProgressBar
from tokenmill.cli.text import count_rows, counted, printable, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="files (plain, gzip or zstd), folders or globs"
    )
    parser.add_argument("-o", dest="out", required=True, metavar="OUT", help="the output folder")
    parser.add_argument(
        "--tokenizer",
        required=True,
        metavar="NAME",
        help="a hub id such as gpt2, a tokenizer.json, a folder that holds one, or bytes",
    )
    for name, metavar, help_text in _native.list_options():
        flag, escaped = "--" + name.replace("_", "-"), help_text.replace("%", "%%")
        if metavar:
            parser.add_argument(flag, metavar=metavar, help=escaped)
        else:
            parser.add_argument(flag, action="store_true", help=escaped)


def run(arguments: argparse.Namespace) -> None:
    options = {name: getattr(arguments, name) for name, _, _ in _native.list_options()}
    with ProgressBar() as bar:
        report = _prepare.run(
            arguments.inputs,
            arguments.out,
            arguments.tokenizer,
            options,
            on_progress=bar.update,
            on_warning=lambda message: bar.print(f"tokenmill: warning: {printable(message)}"),
        )
    if arguments.json:
        print(json.dumps(report))
        return
    print(
        f"Prepared {printable(arguments.out)}: {counted(report['shards'], 'shard')} from "
        f"{counted(report['input_files'], 'file')} in {report['seconds']:.2f} s "
        f"({report['mb_per_second']:,.1f} MB/s on {counted(report['workers'], 'worker')})"
    )
    print(table(count_rows(report)))
