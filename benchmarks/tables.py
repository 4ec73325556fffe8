"""Results as Markdown, for the terminal and for docs/performance.md."""

from collections.abc import Iterable

from benchmarks.targets import Target
from tokenmill._bench import _text


def number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def times(factor: float | None) -> str:
    return f"{number(factor)}x" if factor else ""


def table(title: str, header: list[str], rows: list[list[str]]) -> str:
    align = "<" + ">" * (len(header) - 1)
    return f"### {title}\n\n{_text.table([header, *rows], align)}"


def target_table(measured: Iterable[Target]) -> str:
    rows = [
        [
            target.name,
            number(target.measured) + target.unit,
            f"{'≥' if target.at_least else '≤'} {target.bound}{target.unit}",
            "met" if target.met() else "missed",
        ]
        for target in measured
    ]
    return table("Targets", ["Figure", "Measured", "Target", "Result"], rows)
