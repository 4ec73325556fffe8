"""Results as Markdown, for the terminal and for docs/performance.md."""

from collections.abc import Iterable

from benchmarks.targets import Target


def number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def times(factor: float | None) -> str:
    return f"{number(factor)}x" if factor else ""


def table(title: str, header: list[str], rows: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0]] + ["-" * (width - 1) + ":" for width in widths[1:]]
    lines = [
        [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        for row in (header, rule, *rows)
    ]
    return f"### {title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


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
