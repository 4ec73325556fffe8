#!/usr/bin/env python3
"""Prints how often the filters agree with datatrove's, which splits words with spaCy.

Usage: compare_filters.py FILE.jsonl.zst...

Run it with the Python of the tests. It takes about half a minute for each 5 MB of text.
"""

import importlib
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
oracle = importlib.import_module("filter_oracle")
verdicts = importlib.import_module("filter_verdicts")

ALL: dict[str, dict[str, bool]] = {name: {} for name in oracle.FILTERS}
# The steps with datatrove's keywords, and our settings.
CHAINS: dict[str, tuple[dict[str, dict[str, bool]], dict[str, bool]]] = {
    **{name: ({name: {}}, {}) for name in ALL},
    "gopher": ({"gopher_repetition": {}, "gopher_quality": {}}, {}),
    "all": (ALL, {}),
    "all, as FineWeb": (
        ALL | {"c4": {"filter_no_terminal_punct": False}},
        {"c4.terminal_punctuation": False},
    ),
}


def reason_of(verdict: Any) -> str:
    return str(verdict.reason) if isinstance(verdict, verdicts.Dropped) else "kept"


def compare(texts: list[str], folder: Path) -> None:
    spacy, ours = oracle.Spacy(), oracle.OurSplitter()
    for name, (steps, settings) in CHAINS.items():
        theirs = oracle.datatrove_verdicts(texts, steps, spacy)
        for unspaced in (True, False):
            chosen = settings | {"filter.unspaced_scripts": unspaced}
            got = verdicts.our_verdicts(texts, folder, filter=list(steps), set=chosen)
            others = Counter(
                f"{reason_of(our)} for {reason_of(their)}"
                for our, their in zip(got, theirs, strict=True)
                if not oracle.same_fate(our, their)
            )
            rate = 1 - others.total() / len(texts)
            print(f"  {name}, unspaced_scripts={unspaced}: {rate:.2%} {dict(others)}")
    same = sum(spacy.word_tokenize(text) == ours.word_tokenize(text) for text in texts)
    print(f"  the very same words in {same / len(texts):.1%} of the documents")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for path in sys.argv[1:]:
        texts = oracle.read_sample(path)
        print(f"{path}: the same keep-or-drop, of {len(texts)} documents")
        with tempfile.TemporaryDirectory() as folder:
            compare(texts, Path(folder))


if __name__ == "__main__":
    main()
