"""Write one HTML page on what a run kept and dropped, and why."""

import argparse
import json
import os

from tokenmill import Error
from tokenmill._cli.flags import add_folder, add_output, positive_amount
from tokenmill._cli.progress import ProgressBar
from tokenmill._text import printable

EXAMPLES = (
    "tokenmill report out",
    "tokenmill report out -o page.html --sample 100000",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    add_output(parser, "FILE", "where to write it (default: FOLDER/report.html)", required=False)
    parser.add_argument(
        "--sample",
        type=positive_amount,
        default=20_000,
        metavar="N",
        help="about how many documents to decode for lengths and languages (default: 20000)",
    )


def run(arguments: argparse.Namespace) -> None:
    from pathlib import Path

    from tokenmill._report import facts, page

    folder = Path(arguments.folder)
    with ProgressBar() as bar:
        found = facts.gather(folder, min(arguments.sample, 1 << 61), bar.update)
    goal = Path(arguments.output or folder / "report.html")
    try:
        if goal.is_file() and goal.stat().st_size > 0:
            with goal.open("rb") as earlier:
                if earlier.read(len(page.SIGNATURE)) != page.SIGNATURE.encode():
                    raise Error(
                        f"{goal}: it is no earlier report; move it, or name another with -o"
                    )
        goal.write_bytes(page.render(found).encode())
    except OSError as error:
        raise Error(f"{goal}: cannot write it: {error.strerror}; name another with -o") from None
    if arguments.json:
        print(json.dumps({"page": os.fspath(goal), "funnel": found.funnel()} | found.overview))
    else:
        print(f"Wrote {printable(os.fspath(goal))}")
