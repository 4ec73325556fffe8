"""From summed losses to averages, and their bootstrap intervals."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float64]

_DRAWS = 1000
_MOST_UNITS = 2048  # More are merged at random, which keeps the variance of their sum.
_STUDENT_T = (12.706, 4.303, 3.182, 2.776)  # The 97.5% point, for 1 to 4 degrees of freedom.


class Scores(NamedTuple):
    """A model's on one domain."""

    units: Table  # A row of nats, tokens and bytes for each document or block.
    documents: int
    in_blocks: bool


class _Sums(NamedTuple):
    """Nats, tokens and bytes: as measured in the first row, and as redrawn in the others."""

    rows: Table
    units: int

    def rates(self) -> Table:
        """Loss and bits per byte."""
        nats, tokens, size = self.rows.T
        return np.stack([nats / tokens, nats / np.maximum(size, 1) / math.log(2)], 1)


def perplexity_of(loss: float) -> float:
    return math.exp(min(loss, 700))


def figures_of(scores: Mapping[str, Scores]) -> dict[str, Any]:
    """The micro average, with `macro` and the `domains` from the easiest on."""
    found = _averages(scores)
    for figures in (found, found["macro"], *found["domains"].values()):
        for name in ("loss_interval", "bits_per_byte_interval"):
            figures[name] = figures[name] and [max(0, end) for end in figures[name]]
        figures["perplexity"] = perplexity_of(figures["loss"])
        ends = figures["loss_interval"]
        figures["perplexity_interval"] = ends and [perplexity_of(end) for end in ends]
    return found


def difference_of(first: Mapping[str, Scores], second: Mapping[str, Scores]) -> dict[str, Any]:
    """The second less the first. Each draw takes the same text from both, so its noise cancels."""
    changes = {}
    for name, scores in second.items():
        units = scores.units.copy()
        units[:, 0] -= first[name].units[:, 0]
        changes[name] = scores._replace(units=units)
    found = _averages(changes)
    for figures in (found, found["macro"], *found["domains"].values()):
        ends = figures["loss_interval"]
        figures["beyond_noise"] = ends and not ends[0] <= 0 <= ends[1]
    return found


def _averages(scores: Mapping[str, Scores]) -> dict[str, Any]:
    random = np.random.default_rng(0)
    sums = {name: _redraw(domain.units, random) for name, domain in scores.items()}
    domains = {
        name: _estimate(sums[name].rates(), [sums[name]])
        | _counts(domain.documents, sums[name])
        | {"interval_over": "blocks" if domain.in_blocks else "documents"}
        for name, domain in scores.items()
    }
    parts = list(sums.values())
    whole = _Sums(np.sum([part.rows for part in parts], 0), sum(part.units for part in parts))
    macro = _estimate(np.mean([part.rates() for part in parts], 0), parts)
    return {
        **_estimate(whole.rates(), parts),
        **_counts(sum(domain.documents for domain in scores.values()), whole),
        "macro": macro,
        "domains": dict(sorted(domains.items(), key=lambda item: item[1]["loss"])),
    }


def _redraw(units: Table, random: np.random.Generator) -> _Sums:
    if len(units) > _MOST_UNITS:
        groups = random.permutation(len(units)) % _MOST_UNITS
        units = np.stack([np.bincount(groups, column) for column in units.T], 1)
    drawn = random.integers(len(units), size=(_DRAWS, len(units)))
    sums = np.stack([column[drawn].sum(1) for column in units.T], 1)
    return _Sums(np.vstack([units.sum(0), sums]), len(units))


def _estimate(rates: Table, parts: Sequence[_Sums]) -> dict[str, Any]:
    """95% intervals, by Student's t: with few units, the draws' percentiles are too close."""
    units = sum(part.units for part in parts)
    freedom = units - len(parts)
    found: dict[str, Any] = {}
    for name, column in zip(("loss", "bits_per_byte"), rates.T, strict=True):
        found[name], found[f"{name}_interval"] = float(column[0]), None
        if freedom:
            reach = _student_t(freedom) * math.sqrt(units / freedom) * float(column[1:].std())
            found[f"{name}_interval"] = [found[name] - reach, found[name] + reach]
    return found


def _student_t(freedom: int) -> float:
    if freedom <= len(_STUDENT_T):
        return _STUDENT_T[freedom - 1]
    return 1.96 + 2.372 / freedom + 2.822 / freedom**2 + 2.556 / freedom**3  # Fisher's expansion.


def _counts(documents: int, sums: _Sums) -> dict[str, int]:
    return {
        "documents": documents,
        "tokens": round(sums.rows[0, 1]),
        "bytes": round(sums.rows[0, 2]),
    }
