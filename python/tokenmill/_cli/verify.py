"""Check every byte of a prepared folder against its manifest."""

import argparse
import json

from tokenmill import Error
from tokenmill._cli.flags import add_folder
from tokenmill._cli.progress import ProgressBar
from tokenmill._cli.text import totals
from tokenmill._text import counted, printable

EXAMPLES = ("tokenmill verify out",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)


def run(arguments: argparse.Namespace) -> None:
    from tokenmill import _verify

    with ProgressBar() as bar:
        report = _verify.run(arguments.folder, on_progress=bar.update)
    if arguments.json:
        lines = [json.dumps(report)]
    elif report["damaged"]:
        lines = [printable(damage["problem"]) for damage in report["damaged"]]
    else:
        lines = [f"{printable(arguments.folder)} is sound: {totals(report)}"]
    try:
        print(*lines, sep="\n", flush=True)
    finally:
        # Even if the reader of the output has gone, which would otherwise count as success.
        if report["damaged"]:
            raise Error(f"{arguments.folder}: found {counted(len(report['damaged']), 'problem')}")
