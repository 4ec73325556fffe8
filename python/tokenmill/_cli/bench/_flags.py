"""The flags that several commands of `tokenmill bench` have."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from tokenmill import _native
from tokenmill._cli.flags import positive_amount
from tokenmill._recipe import flag_of

# Those of `prepare` that say how to read an input. Its messages advise them.
READING_OPTIONS = (
    "text_field",
    "input_format",
    "encoding",
    "text_split",
    "max_rejects",
    "on_bad_file",
)

Flags = argparse._ActionsContainer  # A parser, or a group of its flags.


def each(parse: Callable[[str], int]) -> Callable[[str], list[int]]:
    """For numbers with commas between them."""
    return lambda text: sorted(set(map(parse, text.split(","))))


def some_of(known: Collection[str], *, or_none: bool = False) -> Callable[[str], list[str]]:
    """For names with commas between them."""

    def parse(text: str) -> list[str]:
        if or_none and text == "none":
            return []
        names = text.replace(" ", "").split(",")
        if unknown := [name for name in names if name not in known]:
            choices = ",".join(known) + ", or none" * or_none
            raise argparse.ArgumentTypeError(f"it takes some of {choices}, not {unknown[0]!r}")
        return names

    return parse


def add_names(
    flags: Flags,
    flag: str,
    parse: Callable[[str], list[str]],
    help_text: str,
    metavar: str = "NAME,...",
) -> None:
    """As in `prepare`, a list may also be given by repeating the flag."""
    flags.add_argument(flag, action="extend", type=parse, metavar=metavar, help=help_text)


def chosen(given: Sequence[str] | None, known: Collection[str]) -> list[str]:
    """Each once. All, if the flag was not given."""
    return list(dict.fromkeys(known if given is None else given))


def add_peers(flags: Flags, known: Collection[str]) -> None:
    text = f"what to time beside tokenmill: {', '.join(known)} (default: all that is installed)"
    add_names(flags, "--peers", some_of(known, or_none=True), text, "NAME,...|none")


def add_repeats(flags: Flags, default: int | None, shown: str = "") -> None:
    text = f"how often to take each measurement (default: {shown or default})"
    flags.add_argument("--repeats", type=positive_amount, default=default, metavar="N", help=text)


def add_from_prepare(
    flags: Flags, names: Collection[str], defaults: Mapping[str, str] | None = None
) -> None:
    """`defaults` has those that differ from `prepare`'s."""
    for name, metavar, help_text, _ in _native.list_options():
        if name in names:
            default, text = (defaults or {}).get(name), help_text.replace("%", "%%")
            if default:
                text = re.sub(r" \(default: .*", "", text) + f" (default: {default})"
            flags.add_argument(flag_of(name), default=default, metavar=metavar, help=text)


def given_for(arguments: argparse.Namespace, names: Collection[str]) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names}


def add_output_folder(
    flags: Flags, content: str = "the result", default: str = "bench-results"
) -> None:
    text = f"the folder for {content} (default: {default})"
    flags.add_argument("-o", "--output-dir", default=default, metavar="DIR", help=text)


def add_folders(flags: Flags, room: str) -> None:
    add_output_folder(flags)
    text = f"where to put {room} for the time being (default: the system's)"
    flags.add_argument("--tmp-dir", metavar="DIR", help=text)
