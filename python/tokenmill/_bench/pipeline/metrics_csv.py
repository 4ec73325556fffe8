"""metrics.csv: a row a runner."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tokenmill import Error
from tokenmill._bench.result import LARGEST_VALUE, write_file

MOST_BYTES = 1 << 20  # So that a corpus named by mistake is not loaded.
MOST_ROWS = 40  # What a plot has room for.


class Row(NamedTuple):
    runner: str
    rows: int
    secs: float
    rows_per_sec: float
    peak_mb: float
    bytes_out: int
    normalized_rows: int
    tokenized_rows: int
    formatted_rows: int


class Figures(NamedTuple):
    """The columns that are plotted."""

    runner: str
    rows: float
    secs: float
    rows_per_sec: float
    peak_mb: float
    bytes_out: float


def write(path: Path, rows: Sequence[Row]) -> None:
    text = io.StringIO()
    rounded = ([round(x, 4) if isinstance(x, float) else x for x in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows([Row._fields, *rounded])
    write_file(path, text.getvalue().encode())


def read(path: Path) -> list[Figures]:
    try:
        with path.open("rb") as file:
            return _parse(file.read(MOST_BYTES + 1))
    except OSError as error:
        cause = f"cannot read it: {error.strerror}"
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text"
    except (ValueError, csv.Error) as error:
        cause = str(error)
    raise Error(f"{path}: {cause}; pass a metrics.csv as `tokenmill bench pipeline` writes it")


def _parse(content: bytes) -> list[Figures]:
    if len(content) > MOST_BYTES:
        raise ValueError(f"it is over {MOST_BYTES >> 20} MB")
    text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    # A spreadsheet may save it with semicolons, and then with decimal commas.
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    lines = [(reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    if not lines:
        raise ValueError("it is empty")
    header = [name.strip().lower() for name in lines.pop(0)[1]]
    if missing := [name for name in Figures._fields if name not in header]:
        raise ValueError(f"its first line lacks the columns {', '.join(missing)}")
    if not 1 <= len(lines) <= MOST_ROWS:
        raise ValueError(f"it has {len(lines):,} rows, and a plot takes from 1 to {MOST_ROWS}")
    found = []
    for line, cells in lines:
        if len(cells) != len(header):
            raise ValueError(f"line {line} has {len(cells)} fields, not {len(header)}")
        row = dict(zip(header, cells, strict=True))
        numbers = (_number(row[name], name, line, delimiter) for name in Figures._fields[1:])
        found.append(Figures(row["runner"].strip(), *numbers))
    return found


def _number(text: str, column: str, line: int, delimiter: str) -> float:
    try:
        value = float(text.replace(",", ".") if delimiter == ";" else text)
    except ValueError:
        value = -1
    if not 0 <= value <= LARGEST_VALUE:
        raise ValueError(f"line {line} has {text[:40]!r} for {column}, which is no measurement")
    return value
