"""What `Loader.plan` and `Loader.trace` return."""

from __future__ import annotations

from typing import NamedTuple

from tokenmill._text import printable

# Up to here, repeated data has been found nearly as good as new (Muennighoff et al., 2023).
MANY_EPOCHS = 4


class Span(NamedTuple):
    """A document, or a part of one, in a step: `length` tokens from `start` in `row`.

    `row` counts through all ranks, and for pairs first through all their chosen rows.
    `token` is where the span starts in the file `shard`, and
    `document` is its number in the source. `file`, `line` and `id` are those of `Dataset.origin`.
    What other tools' files don't record is None.
    """

    row: int
    start: int
    length: int
    source: str
    shard: str
    token: int
    document: int | None
    file: str | None
    line: int | None
    id: str | None


class PlannedSource(NamedTuple):
    """`samples`, `tokens` and `epochs` are None if the run has no end. Padding counts as tokens.

    `too_long` counts the conversations or pairs that are left out, since they don't fit a row. If
    there are any, all would fit with `seq_len_needed`.
    """

    name: str
    share: float
    stored_samples: int
    samples: int | None
    tokens: int | None
    epochs: float | None
    too_long: int = 0
    seq_len_needed: int | None = None


def too_long_warning(source: PlannedSource) -> str:
    return (
        f"{source.name}: conversations or pairs that don't fit a row are left out, "
        f"{source.too_long:,} in all; raise seq_len to {source.seq_len_needed}, or prepare it with "
        "--max-length and --overlong truncate"
    )


class Plan(NamedTuple):
    """What a run takes from each source. Print it."""

    steps: int | None
    sources: list[PlannedSource]

    @property
    def warnings(self) -> list[str]:
        """Of sources that are left out, in whole or in part, or repeated often."""
        found = []
        for source in self.sources:
            if source.too_long:
                found.append(too_long_warning(source))
            if source.stored_samples == 0 and not source.too_long:
                found.append(f"{source.name} is left out: it doesn't fill one row")
            elif source.epochs is not None and source.epochs > MANY_EPOCHS:
                found.append(
                    f"{source.name} is repeated {source.epochs:,.1f} times; "
                    "lower its weight, or shorten the run"
                )
        return found

    def __str__(self) -> str:
        def shown(value: float | None, form: str) -> str:
            return "-" if value is None else format(value, form)

        rows = [("source", "share", "samples", "tokens", "epochs")] + [
            (
                _one_line(source.name),
                f"{100 * source.share:.4g}%",
                shown(source.samples, ","),
                shown(source.tokens, ","),
                shown(source.epochs, ",.2f"),
            )
            for source in self.sources
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in rows
        ]
        lines.append("The run has no end." if self.steps is None else f"Steps: {self.steps:,}")
        return "\n".join(lines + [f"warning: {_one_line(text)}" for text in self.warnings])


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")
