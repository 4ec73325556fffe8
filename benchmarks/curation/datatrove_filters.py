"""Runs datatrove's Gopher, C4 and FineWeb filters, and writes what they took and kept as JSON.

Usage: datatrove_filters.py INPUT FOLDER RESULT

Only the filters are timed: not the imports, loading spaCy, reading or writing.
"""

import json
import sys
import time
from pathlib import Path

from datatrove.data import Document
from datatrove.pipeline import filters


def main() -> None:
    source, _, result = map(Path, sys.argv[1:])
    chain = [
        filters.GopherRepetitionFilter(),
        filters.GopherQualityFilter(),
        filters.C4QualityFilter(filter_no_terminal_punct=False),
        filters.FineWebQualityFilter(),
    ]
    rows = map(json.loads, source.read_bytes().splitlines())
    documents = [Document(row["text"], row["id"]) for row in rows]
    chain[0].filter(Document("This loads spaCy.", ""))
    start = time.perf_counter()
    kept = sum(all(step.filter(document) is True for step in chain) for document in documents)
    seconds = time.perf_counter() - start
    result.write_text(json.dumps({"seconds": seconds, "kept": kept}))


if __name__ == "__main__":
    main()
