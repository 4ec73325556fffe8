"""Tables and figures, for a terminal or a Markdown page."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from tokenmill._bench.result import Metric
from tokenmill._text import printable


def table(rows: Sequence[Sequence[str]], align: str) -> str:
    """Markdown, padded so that it reads well unrendered. `align` has < or > for each column."""
    widths = [max(4, *map(len, column)) for column in zip(*rows, strict=True)]
    columns = list(zip(align, widths, strict=True))
    rule = ["-" * (width - 1) + (":" if side == ">" else "-") for side, width in columns]
    padded = (
        [f"{cell:{side}{width}}" for cell, (side, width) in zip(row, columns, strict=True)]
        for row in (rows[0], rule, *rows[1:])
    )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)


def figure(value: float) -> str:
    """At least three significant digits."""
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:.3g}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def with_spread(metric: Metric, scale: float = 1) -> str:
    spread = f" ±{metric.spread:.0%}" if len(metric.values) > 1 else ""
    return figure(metric.median * scale) + spread


def one_line(text: str) -> str:
    """Someone's text, for a terminal."""
    return re.sub("[\t\n\u2028\u2029]", lambda match: ascii(match[0])[1:-1], printable(text))


def code_span(text: str) -> str:
    """Someone's text, for Markdown: in a code span, nothing becomes a link, a tag or a mention."""
    # A bar ends a table's cell even there, and renderers differ on how to escape it.
    text = one_line(text).replace("|", r"\x7c")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"
