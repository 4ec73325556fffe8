"""Arguments that several commands have."""

import argparse

from tokenmill._text import parse_count


def add_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="a folder that `tokenmill prepare` wrote")


def add_output(
    parser: argparse.ArgumentParser, metavar: str, help_text: str, *, required: bool = True
) -> None:
    parser.add_argument("-o", "--output", required=required, metavar=metavar, help=help_text)


def amount(text: str) -> int:
    if (number := parse_count(text)) is None:
        raise argparse.ArgumentTypeError(
            f"it takes a whole number, such as 500 or 20M, not {text!r}"
        )
    return number


def positive_amount(text: str) -> int:
    if number := amount(text):
        return number
    raise argparse.ArgumentTypeError("it must be at least 1")
