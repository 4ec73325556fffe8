"""Tells strings that are paths from strings that are documents. docs/inputs.md has the rule."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable

from tokenmill import _native

_MOST_ITEMS = 100
_MOST_CHARACTERS = 1 << 20
_LONGEST_NAME = 255
_SPELLED_AS_PATH = (
    r"(?i)-|\w+://.+|\S{0,255}[/*]\S{0,255}|(?:/|~/|\.\.?/)[\w.].*"
    r"|.*\.(?:jsonl?|ndjson|jl|[ct]sv|tab|te?xt|md|rst|parquet|pq|arrows?|feather|ipc"
    r"|warc|wet|x?html?|pdf|gz|zstd?|xz|bz2)"
)


def first_items(items: Iterable[object]) -> list[object]:
    """Those that decide. None is taken after a dict, which a generator may go on to change."""
    taken, size = [], 0
    for item in items:
        taken.append(item)
        size += len(item) if isinstance(item, str | bytes) else _MOST_CHARACTERS
        if len(taken) == _MOST_ITEMS or size >= _MOST_CHARACTERS:
            break
    return taken


def _is_spelled_as_path(text: str) -> bool:
    """A listing that was never split into lines counts too."""
    return all(re.fullmatch(_SPELLED_AS_PATH, line.strip()) for line in text.strip().split("\n"))


def _is_prose(text: str) -> bool:
    text = text.strip()
    if "\n" in text or any(len(name) > _LONGEST_NAME for name in text.split("/")):
        return True
    ends_sentence = text.endswith(("。", "！", "？")) or (" " in text and text[-1] in ".!?")
    return ends_sentence and "/" not in text


def are_paths(first: list[object], is_list: bool, warn: Callable[[str], None]) -> bool:
    """Warns if they aren't, but could have been meant as such."""
    if any(isinstance(item, os.PathLike) for item in first):
        return True
    strings = [
        item if isinstance(item, str) else item.decode(errors="surrogateescape")
        for item in first
        if isinstance(item, str | bytes)
    ]
    if not strings:
        return is_list and not first
    spelled = [_is_spelled_as_path(text) for text in strings]
    paths = sum(spelled[i] or os.path.exists(text) for i, text in enumerate(strings))
    if 2 * paths >= len(strings):
        return True
    has_prose = any(map(_is_prose, strings))
    if is_list and not has_prose and not any(" " in text for text in strings):
        return True
    if any(spelled) or not has_prose:
        # By its number, since a URL can hold a secret.
        number = spelled.index(True) + 1 if any(spelled) else 1
        warn(
            f"the strings are taken as documents, though item {number} could be a path; pass "
            'pathlib.Path objects for files, or dicts such as {"text": ...} to silence this'
        )
    return False


def as_paths(items: Iterable[object]) -> list[str]:
    paths = []
    for number, item in enumerate(items, 1):
        if not isinstance(item, str | bytes | os.PathLike):
            raise _native.UsageError(
                f"item {number} is a {type(item).__name__}, among paths; pass paths alone, or "
                'every document as a dict such as {"text": ...}'
            )
        paths.append(os.fsdecode(item))
    return paths
