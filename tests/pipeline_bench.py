"""What the tests of `tokenmill bench pipeline` share."""

import csv
import gc
import json
import sys

import pytest

from tokenmill._cli import main

STAGES = ("normalized", "tokenized", "formatted")


def bench(capsys, *arguments):
    """Runs the command in this process, where matplotlib and pyarrow are imported only once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gc, "freeze", lambda: None)
        patch.setattr(sys, "stderr", sys.stderr)  # `main` wraps it.
        patch.setattr("os.sync", lambda: None)  # It would wait for the other tests' files.
        try:
            status = main(["bench", *map(str, arguments)])
        except SystemExit as refusal:
            status = refusal.code
    return status, *capsys.readouterr()


def write_rows(path, texts):
    rows = ({"id": f'"{i}\\é' if i % 3 else i, "text": text} for i, text in enumerate(texts))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def rows_in(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def stage_files(folder):
    return [(folder / f"{stage}.jsonl").read_bytes() for stage in STAGES]


def metrics_in(folder):
    with (folder / "metrics.csv").open() as file:
        return {row["runner"]: row for row in csv.DictReader(file)}
