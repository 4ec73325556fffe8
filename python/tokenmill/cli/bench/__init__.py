"""Measure a part of tokenmill on this machine, or compare two measurements."""

from __future__ import annotations

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from tokenmill.cli.bench import (
        compare,
        datasets,
        formats,
        io,
        loader,
        micro,
        pile,
        pipeline,
        plot,
    )

    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in {
        "pipeline": pipeline,
        "formats": formats,
        "datasets": datasets,
        "micro": micro,
        "loader": loader,
        "io": io,
        "pile": pile,
        "plot": plot,
        "compare": compare,
    }.items():
        command = commands.add_parser(
            name,
            help=module.__doc__,
            description=module.__doc__,
            allow_abbrev=False,
            formatter_class=parser.formatter_class,
        )
        module.add_arguments(command)
        # With a default, it would undo a --json that stands before the command's name.
        command.add_argument(
            "--json",
            action="store_true",
            default=argparse.SUPPRESS,
            help="print the result as JSON",
        )
        command.set_defaults(run_command=module.run)


def run(arguments: argparse.Namespace) -> None:
    arguments.run_command(arguments)
