"""Compares two results of one benchmark."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tokenmill import Error
from tokenmill._bench import _noise
from tokenmill._bench._text import code_span, one_line, table, with_spread
from tokenmill._bench.result import Metric, Result

WORSE, BETTER, NOISE = "worse", "better", "within noise"
ONLY_BASE, ONLY_NEW, INCOMPARABLE = "only in base", "only in new", "not comparable"
VERDICTS = (WORSE, BETTER, NOISE, ONLY_BASE, ONLY_NEW, INCOMPARABLE)
Quote = Callable[[str], str]


@dataclass(frozen=True)
class Change:
    name: str
    base: Metric | None
    new: Metric | None
    verdict: str
    relative: float | None = None
    few_repeats: bool = False


@dataclass(frozen=True)
class Difference:
    """In how the two were measured. None stands for an absent value."""

    section: str
    name: str
    base: Any
    new: Any


class Comparison:
    def __init__(self, base_path: str, new_path: str, threshold: float | None = None) -> None:
        base, new = Result.load(base_path), Result.load(new_path)
        if base.command != new.command:
            raise Error(
                f"{base_path} is from `bench {one_line(base.command)}` and {new_path} from "
                f"`bench {one_line(new.command)}`; compare two results of one command"
            )
        self.command, self.paths = base.command, (base_path, new_path)
        self.changes = [
            _change(name, base.metrics.get(name), new.metrics.get(name), threshold)
            for name in base.metrics | new.metrics
        ]
        if all(change.relative is None for change in self.changes):
            raise Error(
                f"{base_path} and {new_path} have no metric in common; "
                "run both with the same settings"
            )
        self.differences = [
            Difference(section, name, before.get(name), after.get(name))
            for section in ("hardware", "settings", "versions")
            for before, after in [(getattr(base, section), getattr(new, section))]
            for name in before | after
            if before.get(name) != after.get(name)
        ]

    def count(self, verdict: str) -> int:
        return sum(change.verdict == verdict for change in self.changes)

    def warning(self) -> str | None:
        """Versions are expected to differ: that is what is being compared."""
        differing = {difference.section for difference in self.differences}
        sections = " and ".join(name for name in ("hardware", "settings") if name in differing)
        return f"the runs differ in {sections}, which may explain a change" if sections else None

    def for_terminal(self, show_all: bool) -> str:
        return "\n\n".join(self._paragraphs(one_line, show_all))

    def markdown(self, show_all: bool) -> str:
        warning = [f"**Warning:** {self.warning()}."] if self.warning() else []
        parts = ["# Benchmark comparison", *warning, *self._paragraphs(code_span, show_all)]
        return "\n\n".join(parts) + "\n"

    def to_json(self) -> str:
        metrics = {
            c.name: {
                "base": c.base and c.base.median,
                "new": c.new and c.new.median,
                "change": None if c.relative is None or math.isinf(c.relative) else c.relative,
                "verdict": c.verdict,
            }
            for c in self.changes
        }
        return json.dumps(
            {
                "metrics": metrics,
                "differences": [f"{d.section}.{d.name}" for d in self.differences],
                "summary": {verdict: self.count(verdict) for verdict in VERDICTS},
            }
        )

    def _paragraphs(self, quote: Quote, show_all: bool) -> list[str]:
        base, new = map(quote, self.paths)
        parts = [f"bench {quote(self.command)}: from {base} (base) to {new} (new)"]
        if self.differences:
            rows = [
                [f"{d.section}: {quote(d.name)}", _value(d.base, quote), _value(d.new, quote)]
                for d in self.differences
            ]
            parts.append(table([["Differs", "Base", "New"], *rows], "<<<"))
        shown = [change for change in self.changes if show_all or change.verdict != NOISE]
        if shown:
            shown.sort(key=lambda change: VERDICTS.index(change.verdict))
            header = ["Metric", "Unit", "Base", "New", "Change", "Verdict"]
            parts.append(table([header, *(_row(change, quote) for change in shown)], "<<>>><"))
        counts = [f"{self.count(v):,} {v}" for v in VERDICTS if self.count(v) or v in VERDICTS[:3]]
        hint = " (--show-all lists them all)" if len(shown) < len(self.changes) else ""
        return [*parts, f"Summary: {', '.join(counts)}{hint}."]


def _change(name: str, base: Metric | None, new: Metric | None, threshold: float | None) -> Change:
    if base is None or new is None:
        return Change(name, base, new, ONLY_BASE if base else ONLY_NEW)
    if (base.unit, base.higher_is_better) != (new.unit, new.higher_is_better):
        return Change(name, base, new, INCOMPARABLE)
    relative, verdict = _noise.relative_change(base, new), NOISE
    if _noise.is_real(base, new, threshold):
        verdict = BETTER if (relative > 0) == base.higher_is_better else WORSE
    return Change(name, base, new, verdict, relative, _noise.has_few_repeats(base, new))


def _row(change: Change, quote: Quote) -> list[str]:
    sides = (change.base, change.new)
    units = " / ".join(map(quote, dict.fromkeys(metric.unit for metric in sides if metric)))
    relative, note = "", " (few repeats)" if change.few_repeats else ""
    if change.relative is not None:
        relative = "from 0" if math.isinf(change.relative) else f"{change.relative:+,.1%}"
    if change.verdict == INCOMPARABLE:
        note = " (another unit or direction)"
    return [quote(change.name), units, *map(_median, sides), relative, change.verdict + note]


def _median(metric: Metric | None) -> str:
    return with_spread(metric) if metric else ""


def _value(value: Any, quote: Quote) -> str:
    return "none" if value is None else quote(json.dumps(value, ensure_ascii=False))
