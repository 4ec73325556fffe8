"""Tells a metric's change from noise. docs/bench.md states the rule."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import NormalDist

from tokenmill._bench.result import Metric

# Stricter than the usual 0.05, since a result has dozens of metrics.
SIGNIFICANCE = 0.01
# The least changes that count. Repeats within a run don't show how much whole runs differ.
LEAST_CHANGE = 0.05
LEAST_CHANGE_UNTESTED = 0.10
LEAST_CHANGE_STEADY = 0.005
STEADY_REPEATS = 3
MOST_EXACT_STEPS = 10**6


def relative_change(base: Metric, new: Metric) -> float:
    difference = new.median - base.median
    if base.median == 0:
        return math.copysign(math.inf, difference) if difference else 0
    return difference / abs(base.median)


def is_steady(base: Metric, new: Metric) -> bool:
    """Whether it is a count, such as a size, that repeats exactly."""
    return all(len(m.values) >= STEADY_REPEATS and len(set(m.values)) == 1 for m in (base, new))


def has_few_repeats(base: Metric, new: Metric) -> bool:
    """Whether they are too few for any outcome to be significant."""
    orders = math.comb(len(base.values) + len(new.values), len(base.values))
    return orders < 2 / SIGNIFICANCE and not is_steady(base, new)


def is_real(base: Metric, new: Metric, threshold: float | None = None) -> bool:
    """`threshold` replaces the least change that counts."""
    if is_steady(base, new):
        least, apart = LEAST_CHANGE_STEADY, True
    elif has_few_repeats(base, new):
        least = LEAST_CHANGE_UNTESTED
        apart = max(base.values) < min(new.values) or max(new.values) < min(base.values)
    else:
        least, apart = LEAST_CHANGE, p_value(base.values, new.values) <= SIGNIFICANCE
    return apart and abs(relative_change(base, new)) > (least if threshold is None else threshold)


def p_value(first: Sequence[float], second: Sequence[float]) -> float:
    """Of the two-sided Mann-Whitney U test. A tie counts as half a win, with no correction."""
    ordered = sorted(second)
    wins = sum(bisect_left(ordered, x) + bisect_right(ordered, x) for x in first) / 2
    few, many = sorted((len(first), len(second)))
    u = math.ceil(min(wins, few * many - wins))
    if few * u > MOST_EXACT_STEPS:
        deviation = math.sqrt(few * many * (few + many + 1) / 12)
        return min(1, 2 * NormalDist(few * many / 2, deviation).cdf(u + 0.5))
    # orders[k] is how many orders of the repeats have k wins: a Gaussian binomial's coefficients.
    orders = [1] + [0] * u
    for i in range(1, few + 1):
        for k in range(u, many + i - 1, -1):
            orders[k] -= orders[k - many - i]
        for k in range(i, u + 1):
            orders[k] += orders[k - i]
    return min(1, 2 * sum(orders) / math.comb(few + many, few))
