"""Says from a sweep which runner to use when, and what a billion tokens cost."""

from __future__ import annotations

from itertools import groupby

from tokenmill._bench._noise import is_real
from tokenmill._bench._text import code_span, figure, table, with_spread
from tokenmill._bench.pipeline.sweep import Point, Sweep
from tokenmill._text import counted

BILLION = 1e9
HEADING = "# Which runner to use when"


def markdown(sweep: Sweep, hourly_price: float, plot: str | None) -> str:
    parts = [
        HEADING,
        _subject(sweep),
        "\n".join(f"- {line}" for line in [*_advice(sweep), *_cluster_advice(sweep)]),
        *([f"![Scaling curves]({plot})"] if plot else []),
        "## Rows a second, by size",
        _by_size(sweep),
        f"## Rows a second after start-up, by workers, on {counted(sweep.sizes[-1], 'row')}",
        _by_workers(sweep),
        "## The cost of a billion tokens",
        f"At {hourly_price:g} an hour for this machine. Worked out as one start-up, and then the "
        f"rate after start-up on {counted(sweep.sizes[-1], 'row')}.",
        _costs(sweep, hourly_price),
    ]
    return "\n\n".join(parts) + "\n"


def _subject(sweep: Sweep) -> str:
    settings, hardware = sweep.result.settings, sweep.result.hardware
    text = (
        f"Normalizing, tokenizing and formatting rows of {code_span(settings['input'])} with "
        f"{code_span(settings['tokenizer'])}, on {code_span(hardware['cpu'])} with "
        f"{counted(hardware['cpus'], 'CPU')}, writing to {code_span(hardware['file_system'])}. "
        f"Medians of {counted(settings['repeats'], 'run')} ± half their range."
    )
    if len(sweep.workers) > 1:
        text += " At each size, all runners wrote the same files."
    if any(settings["repeated_rows"]):
        first = sweep.sizes[settings["repeated_rows"].index(True)]
        text += f" Sizes from {first:,} have repeated rows, which flatters the tokenizer's cache."
    return text


def fastest(sweep: Sweep, rows: int) -> list[str]:
    """The runner with the best median, and then those that are within noise of it."""
    speeds = {
        runner: sweep.metric(Point(runner, rows, workers), "rows_per_sec")
        for runner, workers in sweep.workers.items()
    }
    best, *others = sorted(speeds, key=lambda runner: -speeds[runner].median)
    return [best, *(runner for runner in others if not is_real(speeds[best], speeds[runner]))]


def _advice(sweep: Sweep) -> list[str]:
    lines = []
    for (best, *close), group in groupby(sweep.sizes, lambda rows: fastest(sweep, rows)):
        first, *more = group
        span = f"From {first:,} to {more[-1]:,} rows" if more else f"At {counted(first, 'row')}"
        ties = " or ".join(f"`{runner}`" for runner in close)
        lines.append(f"{span}, use `{best}`" + (f", or {ties} (within noise)." if close else "."))
    peaks = {r: sweep.metric(sweep.by_size(r)[-1], "peak_mb").median for r in sweep.workers}
    least = min(peaks, key=peaks.__getitem__)
    return [*lines, f"For the least memory, use `{least}`: {figure(peaks[least])} MB."]


def _start_and_rate(sweep: Sweep, runner: str) -> tuple[float, float]:
    """Seconds, and rows a second after them."""
    largest = sweep.by_size(runner)[-1]
    rate = sweep.metric(largest, "rows_per_sec_after_start_up")
    return sweep.metric(largest, "start_up").median, rate.median


def _cluster_advice(sweep: Sweep) -> list[str]:
    local = [_start_and_rate(sweep, runner) for runner in sweep.workers if runner != "ray"]
    if "ray" not in sweep.workers or not local:
        return []
    start, rate = max(local, key=lambda figures: figures[1])
    ray_start, ray_rate = _start_and_rate(sweep, "ray")
    machines = max(2, int(rate / ray_rate) + 1)
    rows = max(0, ray_start - start) / (1 / rate - 1 / (machines * ray_rate))
    return [
        f"Only `ray` can use more machines. Here it starts in {figure(ray_start)} s, and then runs "
        f"at {ray_rate / rate:.0%} of the best other runner's rate. As an estimate, if each "
        f"machine adds that much, {machines} of them overtake this one from "
        f"{float(f'{rows:.2g}'):,.0f} rows."
    ]


def _by_size(sweep: Sweep) -> str:
    rows = [["Rows", *(f"{r}, {counted(n, 'worker')}" for r, n in sweep.workers.items())]]
    for points in zip(*map(sweep.by_size, sweep.workers), strict=True):
        speeds = (with_spread(sweep.metric(point, "rows_per_sec")) for point in points)
        rows.append([f"{points[0].rows:,}", *speeds])
    return table(rows, ">" * len(rows[0]))


def _by_workers(sweep: Sweep) -> str:
    rows = [["Runner", "Workers", "Rows/s", "Speed-up", "Start-up, s", "Joining, s", "Peak MB"]]
    for runner in sweep.workers:
        points = sweep.by_workers(runner)
        rates = [sweep.metric(point, "rows_per_sec_after_start_up") for point in points]
        for point, rate in zip(points, rates, strict=True):
            speed_up = f"{rate.median / rates[0].median:.2f}x"
            rest = (sweep.metric(point, key).median for key in ("start_up", "join", "peak_mb"))
            shown = (f"{x:,.{digits}f}" for x, digits in zip(rest, (2, 2, 0), strict=True))
            rows.append([runner, str(point.workers), with_spread(rate), speed_up, *shown])
    return table(rows, "<>>>>>>")


def _costs(sweep: Sweep, hourly_price: float) -> str:
    tokens_a_row = sweep.result.settings["tokens"][-1] / sweep.sizes[-1]
    rows = [["Runner", "M tokens/s", "Seconds", "Cost"]]
    for runner in sweep.workers:
        start, rate = _start_and_rate(sweep, runner)
        seconds = start + BILLION / (rate * tokens_a_row)
        figures = (rate * tokens_a_row / 1e6, seconds, seconds / 3600 * hourly_price)
        rows.append([runner, *map(figure, figures)])
    return table(rows, "<>>>")
