"""Arguments that several commands have."""

import argparse


def add_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="a folder that `tokenmill prepare` wrote")


def add_output(
    parser: argparse.ArgumentParser, metavar: str, help_text: str, *, required: bool = True
) -> None:
    parser.add_argument("-o", "--output", required=required, metavar=metavar, help=help_text)
