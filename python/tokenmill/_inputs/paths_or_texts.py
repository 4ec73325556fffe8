"""Tells a list of paths from a list of documents. docs/inputs.md has the rule."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence

_LONGEST_NAME = 255
_LONGEST_PATH = 4096
_SPELLED_AS_PATH = (
    r"-|\w+://.+|\S*[/*]\S*|(?:/|~/|\.\.?/)[\w.].*"
    r"|.*\.(?:jsonl?|ndjson|jl|[ct]sv|tab|te?xt|md|rst|parquet|pq|arrows?|feather|ipc"
    r"|warc|wet|x?html?|pdf|gz|zstd?|xz|bz2)"
)


def is_spelled_as_path(text: str) -> bool:
    if re.fullmatch(r"\w+://\S+", text):
        return True  # A signature can be of any length.
    if len(text) > _LONGEST_PATH or any(len(part) > _LONGEST_NAME for part in text.split("/")):
        return False
    return re.fullmatch(_SPELLED_AS_PATH, text.strip(), re.IGNORECASE) is not None


def _is_path(text: str) -> bool:
    return is_spelled_as_path(text) or os.path.exists(text)


def _is_prose(text: str) -> bool:
    text = text.strip()
    sentence = text.endswith(("。", "！", "？")) or (" " in text and text.endswith((".", "!", "?")))
    return (sentence or "\n" in text or len(text) > _LONGEST_NAME) and not _is_path(text)


def are_texts(strings: Sequence[str], warn: Callable[[str], None]) -> bool:
    """Warns if they are, but one could have been meant as a path."""
    if any(map(_is_prose, strings)):
        doubtful = next(filter(is_spelled_as_path, strings), None)
    elif any(map(_is_path, strings)) or not any(" " in text for text in strings):
        return False
    else:
        doubtful = strings[0]
    if doubtful is not None:
        warn(
            f"the list is taken as documents, {doubtful!r} among them; pass pathlib.Path objects "
            'for files, or dicts such as {"text": ...} to silence this'
        )
    return True
