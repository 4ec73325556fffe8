"""Rewrite a prepared folder in another format or as one shard, without tokenizing again."""

import argparse
import json

from tokenmill import _native
from tokenmill.cli.progress import ProgressBar
from tokenmill.cli.text import as_utf8, printable, totals


def add_arguments(parser: argparse.ArgumentParser) -> None:
    (formats,) = (metavar for name, metavar, *_ in _native.list_options() if name == "format")
    parser.add_argument("source", metavar="FOLDER", help="a folder that `tokenmill prepare` wrote")
    parser.add_argument("-o", dest="out", required=True, metavar="OUT", help="the new folder")
    parser.add_argument("--format", metavar=formats, help="the new format (default: the same)")
    for flag, help_text in {
        "--merge": "make one shard of each split and domain",
        "--drop-fields": "leave out the kept fields, which megatron and llmc can't hold",
        "--overwrite": "remove what tokenmill wrote in the new folder before",
    }.items():
        parser.add_argument(flag, action="store_true", help=help_text)


def run(arguments: argparse.Namespace) -> None:
    from tokenmill import _convert

    with ProgressBar() as bar:
        report = _convert.run(
            arguments.source,
            arguments.out,
            arguments.format and as_utf8(arguments.format),
            arguments.merge,
            arguments.drop_fields,
            arguments.overwrite,
            on_progress=bar.update,
        )
    if arguments.json:
        print(json.dumps(report))
    else:
        print(f"Wrote {printable(arguments.out)} as {report['format']}: {totals(report)}")
