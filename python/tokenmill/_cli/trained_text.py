"""Shows which tokens of a conversation or a preference pair are trained."""

from __future__ import annotations

import itertools
import json
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tokenmill import Tokenizer
from tokenmill._text import printable

_IGNORED = -100
_GREEN, _DIM, _RESET = "\x1b[32m", "\x1b[2m", "\x1b[0m"
_MARGIN = "trained "
_GAP = "[...]"
# A preview keeps the ends of each stretch, since a wrong mask shows where stretches meet.
_PREVIEW_END_CHARACTERS = 160
_PREVIEW_END_STRETCHES = 4


class _Stretch(NamedTuple):
    text: str | None  # None stands for what a preview leaves out.
    trained: bool


def wants_colour(choice: str) -> bool:
    if choice != "auto":
        return choice == "always"
    is_capable = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return is_capable and not os.environ.get("NO_COLOR")


def lines(
    document: dict[str, Any], tokenizer: Tokenizer, *, whole: bool, colour: bool
) -> Iterator[str]:
    """Those that show a document of `inspect --json`. They are safe to print."""
    for title, ids, labels, start in _sections(document):
        stretches = _stretches(tokenizer, ids, labels, start)
        if title:
            yield f"  {title}:"
        for line in (_coloured if colour else _quoted)(stretches if whole else _preview(stretches)):
            yield ("    " if title else "  ") + line


def _sections(document: dict[str, Any]) -> list[tuple[str, list[int], list[int], int]]:
    """Each one's title, its conversation up to its end, and where it starts in that."""
    ids, labels = document["input_ids"], document["labels"]
    if "prompt_ids" not in document:
        return [("", ids, labels, 0)]
    prompt = len(document["prompt_ids"])
    rejected = prompt + len(document["chosen_ids"])
    return [
        ("prompt", ids[:prompt], labels[:prompt], 0),
        ("chosen", ids[:rejected], labels[:rejected], prompt),
        ("rejected", ids[rejected:], labels[rejected:], prompt),
    ]


def _stretches(
    tokenizer: Tokenizer, ids: list[int], labels: list[int], start: int
) -> list[_Stretch]:
    # Decoded alone, a stretch could lose its first space, or a character that it shares.
    text = tokenizer.decode(ids, skip_special_tokens=False)

    def characters_before(token: int) -> int:
        before = tokenizer.decode(ids[:token], skip_special_tokens=False)
        return len(before if text.startswith(before) else before.rstrip("\ufffd"))

    stretches, end, begin = [], start, characters_before(start)
    for trained, group in itertools.groupby(labels[start:], lambda label: label != _IGNORED):
        end += len(list(group))
        stop = max(begin, characters_before(end))
        stretches.append(_Stretch(text[begin:stop], trained))
        begin = stop
    return stretches


def _preview(stretches: list[_Stretch]) -> list[_Stretch]:
    kept = _PREVIEW_END_STRETCHES
    if len(stretches) > 2 * kept + 1:
        stretches = [*stretches[:kept], _Stretch(None, False), *stretches[-kept:]]
    size, shown = _PREVIEW_END_CHARACTERS, []
    for text, trained in stretches:
        is_long = text is not None and len(text) > 3 * size
        parts = [text[:size], None, text[-size:]] if text and is_long else [text]
        shown += [_Stretch(part, trained) for part in parts]
    return shown


def _quoted(stretches: Sequence[_Stretch]) -> Iterator[str]:
    """In quotes, so that white space shows and no text can pass for the margin."""
    for text, trained in stretches:
        margin = _MARGIN if trained else " " * len(_MARGIN)
        if text is None:
            yield margin + _GAP
            continue
        *ended, last = text.split("\n")
        for line in [line + "\n" for line in ended] + ([last] if last or not ended else []):
            yield margin + printable(json.dumps(line, ensure_ascii=False))


def _coloured(stretches: Sequence[_Stretch]) -> list[str]:
    shown = [""]
    for text, trained in stretches:
        safe = f" {_GAP} " if text is None else printable(text)
        # A line break has no colour of its own.
        parts = (safe.replace("\n", "↵\n") if trained else safe).split("\n")
        first, *rest = (part and f"{_GREEN if trained else _DIM}{part}{_RESET}" for part in parts)
        shown[-1] += first
        shown += rest
    return shown if shown[-1] else shown[:-1]
