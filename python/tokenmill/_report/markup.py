"""HTML in which any plain string is text, so that no document can become markup."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tokenmill._text import printable


@dataclass(frozen=True)
class Html:
    source: str


Content = Html | str


def tag(name: str, *children: Content, style: str = "", kind: str = "") -> Html:
    attributes = "".join(
        f' {key}="{html.escape(value)}"'
        for key, value in (("class", kind), ("style", style))
        if value
    )
    inside = "".join(
        child.source if isinstance(child, Html) else html.escape(printable(child))
        for child in children
    )
    return Html(f"<{name}{attributes}>{inside}</{name}>")


def table(head: Sequence[str], rows: Iterable[Sequence[Content]]) -> Html:
    """The first column is a name, one with no heading is a bar, and the others are numbers."""
    kinds = ["name", *("number" if title else "plot" for title in head[1:])]

    def line(cell: str, values: Sequence[Content]) -> Html:
        return tag("tr", *(tag(cell, v, kind=k) for v, k in zip(values, kinds, strict=True)))

    return tag(
        "div", tag("table", line("th", head), *(line("td", row) for row in rows)), kind="wide"
    )


def bar(value: float, whole: float, lost: float = 0) -> Html:
    parts = [
        tag("span", kind=kind, style=f"width:{100 * size / whole:.2f}%")
        for kind, size in (("kept", value), ("lost", lost))
        if size > 0
    ]
    return tag("div", *parts, kind="bar")
