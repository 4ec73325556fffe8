"""Rewrite a prepared folder in another format, or as one shard."""

import argparse
import json

from tokenmill import _native
from tokenmill._cli.flags import add_folder, add_output
from tokenmill._cli.progress import ProgressBar
from tokenmill._cli.text import as_utf8, totals
from tokenmill._text import printable

EXAMPLES = (
    "tokenmill convert out -o table --format parquet",
    "tokenmill convert out -o whole --merge",
)
NOT_OURS = {"to": "pass --format"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    (formats,) = (metavar for name, metavar, *_ in _native.list_options() if name == "format")
    add_folder(parser)
    add_output(parser, "OUT", "the new folder")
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
            arguments.folder,
            arguments.output,
            arguments.format and as_utf8(arguments.format),
            arguments.merge,
            arguments.drop_fields,
            arguments.overwrite,
            on_progress=bar.update,
        )
    if arguments.json:
        print(json.dumps(report))
    else:
        print(f"Wrote {printable(arguments.output)} as {report['format']}: {totals(report)}")
