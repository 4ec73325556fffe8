"""The pipeline's plots: five from metrics.csv, and a sweep's scaling curves."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenmill._bench import _plots
from tokenmill._bench._text import one_line
from tokenmill._bench.pipeline import RUNNERS
from tokenmill._bench.pipeline.metrics_csv import Figures
from tokenmill._bench.pipeline.sweep import Point, Sweep
from tokenmill._bench.result import Metric
from tokenmill._text import counted

LONGEST_LABEL = 30
NOTE = "Whole processes, start-up included. Memory is that of all of a runner's processes."
# Apart in shape too, for print and for colour-blind readers.
COLORS = dict(zip(RUNNERS, ("#555555", "#0072b2", "#e69f00", "#cc79a7"), strict=True))
MARKERS = dict(zip(RUNNERS, "Dos^", strict=True))


def _labels(rows: Sequence[Figures]) -> list[str]:
    """A runner may be there several times."""
    labels: list[str] = []
    for row in rows:
        name = one_line(row.runner)
        name = name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 3] + "..."
        if any(other.rows != row.rows for other in rows):
            name += f", {row.rows:,.0f} rows"
        while name in labels:
            name += "'"
        labels.append(name)
    return labels


def save_metrics(rows: Sequence[Figures], folder: Path) -> list[Path]:
    labels = _labels(rows)

    def panel(column: str, title: str, unit: str, scale: float = 1) -> _plots.Panel:
        metrics = (Metric(unit, unit == "rows/s", [getattr(row, column)]) for row in rows)
        return _plots.Panel(title, unit, dict(zip(labels, metrics, strict=True)), scale)

    title = "Normalizing, tokenizing and formatting"
    if len({row.rows for row in rows}) == 1:
        title += f" {counted(int(rows[0].rows), 'row')}"
    panels = {
        "throughput": [panel("rows_per_sec", "Throughput", "rows/s")],
        "memory": [panel("peak_mb", "Peak memory", "MB")],
        "execution_time": [panel("secs", "Time", "s")],
    }
    size = panel("bytes_out", "Output size", "MB", 1e-6)._replace(ranked=False)
    panels["combined_metrics"] = [*(one for (one,) in panels.values()), size]
    for name, some in panels.items():
        _plots.save_panels(folder / f"{name}.png", title, NOTE, some)
    page = _plots.new_page(title, NOTE, 5)
    _draw_scatter(page.add_subplot(), rows, labels)
    _plots.save_page(page, folder / "efficiency_scatter.png")
    return [folder / f"{name}.png" for name in (*panels, "efficiency_scatter")]


def _draw_scatter(axes: Any, rows: Sequence[Figures], labels: Sequence[str]) -> None:
    """With a legend, since labels beside close points would overlap."""
    marks = []
    for row, label in zip(rows, labels, strict=True):
        style = {"color": COLORS.get(label), "marker": MARKERS.get(label), "clip_on": False}
        marks.append(axes.scatter(row.peak_mb, row.rows_per_sec, s=110, **style))
    legend = axes.legend(marks, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set_xlim(0, 1.1 * max(row.peak_mb for row in rows) or 1)
    axes.set_ylim(0, 1.1 * max(row.rows_per_sec for row in rows) or 1)
    _label(axes, "Throughput for memory (top left is better)", "peak MB", "rows/s")


def _label(axes: Any, title: str, across: str, upward: str) -> None:
    axes.set_title(title, loc="left")
    axes.set(xlabel=across, ylabel=upward, axisbelow=True)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)


def save_scaling(sweep: Sweep, path: Path) -> None:
    def draw(axes: Any, points: list[Point], across: Sequence[int], key: str) -> None:
        runner, metrics = points[0].runner, [sweep.metric(point, key) for point in points]
        medians = [metric.median for metric in metrics]
        axes.plot(across, medians, color=COLORS[runner], marker=MARKERS[runner], label=runner)
        ends = ([end(metric.values) for metric in metrics] for end in (min, max))
        axes.vlines(across, *ends, color=COLORS[runner], linewidth=1)

    page = _plots.new_page("How the runners scale", "Medians and ranges.", 4.5)
    by_size, by_workers = page.subplots(1, 2)
    for runner in sweep.workers:
        draw(by_size, sweep.by_size(runner), sweep.sizes, "rows_per_sec")
        points = sweep.by_workers(runner)
        draw(by_workers, points, [point.workers for point in points], "rows_per_sec_after_start_up")
    by_size.set_xscale("log")
    by_size.set_xticks(sweep.sizes)
    by_size.minorticks_off()
    by_size.xaxis.set_major_formatter("{x:,.0f}")
    by_size.legend(frameon=False)
    by_workers.set_xticks(sorted({1, *sweep.worker_counts}))
    _label(by_size, "By size, start-up included", "rows, log scale", "rows/s")
    title = f"By workers, after start-up, on {counted(sweep.sizes[-1], 'row')}"
    _label(by_workers, title, "workers", "rows/s")
    for axes in (by_size, by_workers):
        axes.set_ylim(bottom=0)
    _plots.save_page(page, path)
