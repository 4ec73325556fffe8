"""Counts what a page would cost resiliparse, whose time grows with the square of some things.

A step is about what an element costs the extraction for each element that encloses it. A clock
would make the output depend on the machine.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

MOST_STEPS = 20_000_000

_OPTION_PAIRS_A_STEP = 10
_SEARCHES_A_STEP = 15
_STEPS_A_COPY = 4
# Those that have no end tag, or that the next of their kind closes.
_SELF_ENDING = (
    r"a|area|base|br|col|dd|dt|embed|hr|img|input|li|link|meta|option|p|param|source|t[dhr]|wbr"
)
# Those that the HTML standard opens again in each block, for as long as they aren't closed.
_FORMATTING = r"b|big|code|em|font|i|s|small|strike|strong|tt|u"
_SHORT_PAGE_TAGS = 2000  # Too few to reach the limit in parsing.


def _left_open(markup: str) -> int:
    opened = Counter(re.findall(rf"<(?!(?:{_SELF_ENDING})\b)(\w+)(?:\s[^<>]*)?(?<!/)>", markup))
    return (opened - Counter(re.findall(r"</(\w+)", markup))).total()


def is_costly_to_parse(markup: str) -> bool:
    tags = markup.count("<")
    if tags <= _SHORT_PAGE_TAGS:
        return False
    markup = markup.lower()
    # Each option makes the parser go through the others of its menu.
    pairs = sum(menu.count("<option") ** 2 for menu in markup.split("</select"))
    opened = re.findall(rf"<(?:{_FORMATTING})(?:\s[^<>]*)?>", markup)
    closed = re.findall(rf"</(?:{_FORMATTING})>", markup)
    # Of equal tags, the parser keeps only the last few.
    unclosed = max(0, min(len(opened) - len(closed), len(set(opened))))
    steps = pairs // _OPTION_PAIRS_A_STEP + unclosed * tags * _STEPS_A_COPY
    # Any tag can make the parser search all the elements that are open.
    if steps + tags * tags // _SEARCHES_A_STEP > MOST_STEPS:
        steps += _left_open(markup) * tags // _SEARCHES_A_STEP
    return steps > MOST_STEPS


def _children(parent: Any) -> Iterator[Any]:
    """Going through `parent.children` takes many seconds if there are thousands."""
    child = parent.first_element_child
    while child is not None:
        yield child
        child = child.next_element_sibling


def is_costly_to_extract(tree: Any) -> bool:
    if len(tree.document.query_selector_all("*")) ** 2 // 2 <= MOST_STEPS:
        return False
    steps, depth, level = 0, 0, [tree.document]
    while level and steps <= MOST_STEPS:
        steps += depth * len(level)
        depth += 1
        level = [child for parent in level for child in _children(parent)]
    return steps > MOST_STEPS
