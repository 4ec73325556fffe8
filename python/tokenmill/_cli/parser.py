"""Finds the command and parses its flags. A mistake is one line, and names the fix.

A command is a module: its docstring, `EXAMPLES`, `add_arguments(parser)` and `run(arguments)`.
It may have `NOT_OURS`, and `resumes(arguments)`: whether it would go on after an interruption.
A group of commands has `COMMANDS` in place of the two functions.
"""

from __future__ import annotations

import argparse
import importlib
import os
import re
from collections.abc import Sequence
from types import ModuleType

import tokenmill
from tokenmill import UsageError
from tokenmill._text import nearest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_SHIELD = "\0"  # No argument of a process can hold it.
# From argparse's messages to ours.
_REWORDED = {
    "unrecognized arguments: (.*)": r"more arguments than it takes: \1",
    "the following arguments are required: -o/--output": "name the output with -o",
    "the following arguments are required: INPUT": "name the inputs, before any flag",
    "the following arguments are required: (.*)": r"missing \1",
    r"argument (\S+): expected .* argument": r"\1 needs a value",
    r"argument (\S+): ignored explicit argument .*": r"\1 takes no value",
    r"argument (\S+): invalid int value: (.*)": r"\1 takes a whole number, not \2",
    r"argument (\S+): invalid float value: (.*)": r"\1 takes a number, not \2",
    r"argument (\S+): invalid choice: (.*) \(choose from (.*)\)": r"\1 takes \3, not \2",
    "argument (.*)": r"\1",
}


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, command: ModuleType) -> None:
        examples = "\n".join(f"  {line}" for line in getattr(command, "EXAMPLES", ()))
        super().__init__(
            prog,
            description=command.__doc__,
            epilog=f"examples:\n{examples}",
            allow_abbrev=False,
            formatter_class=_formatter,
        )
        # What to do in place of a flag that other tools have, by its keyword.
        self._instead: dict[str, str] = getattr(command, "NOT_OURS", {})

    def flags(self) -> list[str]:
        return list(self._option_string_actions)

    def parse(self, given: Sequence[str]) -> argparse.Namespace:
        words = _shielded(given)
        if {"-h", "--help"} & {*words}:
            self.parse_args(["--help"])  # The call below fails on a % in the usage line.
        for flag in (word.partition("=")[0] for word in words):
            # argparse would read -overwrite as -o verwrite.
            if re.match(r"-\w\w", flag) and (flag == "-out" or f"-{flag}" in self.flags()):
                raise UsageError(f"there is no flag {flag}; {self._hint(flag)}")
        try:
            # Unlike parse_args, this lets flags stand between the inputs.
            parsed = self.parse_intermixed_args(words)
        except UsageError as error:
            raise UsageError(self._cause_in(words) or _unshielded(str(error))) from None
        return argparse.Namespace(**{key: _unshielded(v) for key, v in vars(parsed).items()})

    def _cause_in(self, words: Sequence[str]) -> str | None:
        """A misspelt flag is why a required one is missing, or an argument is left over."""
        for before, word in zip(["", *words], words, strict=False):
            flag = word.partition("=")[0]
            if not re.fullmatch(r"--[\w-]+|-[A-Za-z][\w-]*", flag) or self._takes(flag):
                continue
            action = self._option_string_actions.get(before)
            if action and action.nargs != 0 and not self._near(flag):
                return f"a value that starts with a dash goes after =, as in {before}={word}"
            return f"there is no flag {flag}; {self._hint(flag)}"
        return None

    def error(self, message: str) -> NoReturn:
        for theirs, ours in _REWORDED.items():
            if found := re.fullmatch(theirs, message, re.DOTALL):
                message = found.expand(ours)
                break
        if message.startswith("more arguments") and "://" in message:
            from tokenmill._remote import shown

            message = re.sub(r"\w+://\S+", lambda url: shown(url[0]), message)
        action = self._option_string_actions.get(message.removesuffix(" needs a value"))
        if action and action.help:
            message += f" ({action.help % {}})"
        raise UsageError(f"{message}; see `{self.prog} --help`")

    def _takes(self, flag: str) -> bool:
        """A short flag may have its value attached, as in -oOUT."""
        return flag in self.flags() or (flag[:2] in self.flags() and not self._near(flag))

    def _near(self, flag: str) -> str | None:
        name = "--" + flag.lstrip("-").replace("_", "-").lower()
        shown = [f for f, a in self._option_string_actions.items() if a.help != argparse.SUPPRESS]
        return name if name in self.flags() else nearest(name, shown)

    def _hint(self, flag: str) -> str:
        if instead := self._instead.get(flag.lstrip("-").replace("-", "_")):
            return instead
        if near := self._near(flag):
            return f"did you mean {near}?"
        return f"`{self.prog} --help` lists the flags"


def _shielded(given: Sequence[str]) -> list[str]:
    """Before Python 3.13, argparse may take flags from after `--`, and loses `--flag=--`."""
    end = given.index("--") + 1 if "--" in given else len(given)
    words = [re.sub(r"^(--[\w-]+=)--$", rf"\g<1>{_SHIELD}--", word) for word in given[:end]]
    return words + [_SHIELD + word if re.match(r"-\D", word) else word for word in given[end:]]


def _unshielded(value: Any) -> Any:
    if isinstance(value, list):
        return [_unshielded(item) for item in value]
    return value.replace(_SHIELD, "") if isinstance(value, str) else value


def parser_of(prog: str, command: ModuleType) -> Parser:
    parser = Parser(prog, command)
    command.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run=command.run, resumes=getattr(command, "resumes", lambda _: False))
    return parser


def commands_of(group: ModuleType) -> dict[str, ModuleType]:
    return {name: _command(group, name) for name in group.COMMANDS}


def parse(group: ModuleType, given: Sequence[str], prog: str = "tokenmill") -> argparse.Namespace:
    """Imports only the command that is named, since the others would slow the start."""
    if not given or given[0] not in group.COMMANDS:
        _help_or_refuse(group, given, prog)
    command, prog = _command(group, given[0]), f"{prog} {given[0]}"
    if hasattr(command, "COMMANDS"):
        return parse(command, given[1:], prog)
    return parser_of(prog, command).parse(given[1:])


def _command(group: ModuleType, name: str) -> ModuleType:
    return importlib.import_module(f"{group.__name__}.{group.COMMANDS[name]}")


def _help_or_refuse(group: ModuleType, given: Sequence[str], prog: str) -> NoReturn:
    first = given[0] if given else ""
    if first in ("-h", "--help", "--version"):
        parser = Parser(prog, group)
        parser.add_argument(
            "--version", action="version", version=f"tokenmill {tokenmill.__version__}"
        )
        listed = parser.add_subparsers(
            title="commands", metavar="COMMAND", parser_class=argparse.ArgumentParser
        )
        for name, command in commands_of(group).items():
            listed.add_parser(name, help=command.__doc__)
        parser.parse_args([first])
    if not first or first.startswith("-"):
        problem = "name a command first"
    elif near := nearest(first.lower(), list(group.COMMANDS)):
        raise UsageError(f'there is no command "{first}"; did you mean "{near}"?')
    else:
        problem = f'there is no command "{first}"'
    raise UsageError(f"{problem}; choose from {', '.join(group.COMMANDS)}, or see `{prog} --help`")


def _formatter(prog: str) -> argparse.HelpFormatter:
    """Given no width, argparse imports shutil to find one, even when it prints nothing."""
    columns = os.get_terminal_size().columns if os.isatty(1) else 0
    return argparse.RawDescriptionHelpFormatter(prog, width=(columns or 80) - 2)
