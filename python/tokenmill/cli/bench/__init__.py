"""Measure a part of tokenmill on this machine, or compare two measurements."""

from __future__ import annotations

import argparse
import importlib

from tokenmill import UsageError

COMMANDS = {
    name: name for name in "pipeline formats datasets micro loader io pile plot compare".split()
}
EXAMPLES = (
    "tokenmill bench loader --quick",
    "tokenmill bench formats -o after",
    "tokenmill bench compare before/formats.json after/formats.json",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _show_examples(parser, EXAMPLES)
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, module_name in COMMANDS.items():
        module = importlib.import_module(f"{__name__}.{module_name}")
        about = module.__doc__
        command = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        _show_examples(command, module.EXAMPLES)
        module.add_arguments(command)
        # With a default, it would undo a --json that stands before the command's name.
        command.add_argument(
            "--json",
            action="store_true",
            default=argparse.SUPPRESS,
            help="print the result as JSON",
        )
        command.set_defaults(run_command=module.run)


def _show_examples(parser: argparse.ArgumentParser, examples: tuple[str, ...]) -> None:
    parser.epilog = "\n  ".join(["examples:", *examples])
    parser.formatter_class = argparse.RawDescriptionHelpFormatter


def run(arguments: argparse.Namespace) -> None:
    if "run_command" not in arguments:
        raise UsageError(f"tokenmill bench needs a command; choose from {', '.join(COMMANDS)}")
    arguments.run_command(arguments)
