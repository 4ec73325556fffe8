"""Draws metrics with matplotlib, which is an extra."""

from __future__ import annotations

import importlib.util
import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tokenmill._bench._text import figure
from tokenmill._bench.result import Metric, write_file

LOGARITHMIC_RATIO = 100
COLOR = "#4c86b8"


class Panel(NamedTuple):
    title: str
    unit: str
    metrics: Mapping[str, Metric | None]  # By label. None was not measured.
    scale: float = 1  # From the metrics' unit to the panel's.
    ranked: bool = True  # Whether to say which way is better.


def available() -> bool:
    return importlib.util.find_spec("matplotlib") is not None


def save_panels(path: Path, title: str, note: str, panels: Sequence[Panel]) -> None:
    """A PNG of the panels, two abreast."""
    columns, rows = min(2, len(panels)), (len(panels) + 1) // 2
    page = new_page(title, note, rows * max(3, 0.25 * len(panels[0].metrics)))
    for number, panel in enumerate(panels, 1):
        _draw(page.add_subplot(rows, columns, number), panel)
    save_page(page, path)


def new_page(title: str, note: str, inches_high: float) -> Any:
    from matplotlib.figure import Figure  # Without pyplot, no display is looked for.

    page = Figure(figsize=(11, 0.8 + inches_high), layout="constrained")
    page.suptitle(title, parse_math=False)
    page.supxlabel(note, fontsize="small", parse_math=False)
    return page


def save_page(page: Any, path: Path) -> None:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A file's name, in another script.
        page.savefig(image, format="png", dpi=120)
    write_file(path, image.getvalue())


def _draw(axes: Any, panel: Panel) -> None:
    measured = [metric for metric in panel.metrics.values() if metric]
    medians = [metric.median for metric in measured]
    logarithmic = 0 < LOGARITHMIC_RATIO * min(medians) < max(medians)
    for row, metric in enumerate(panel.metrics.values()):
        if metric is None:
            axes.text(0.01, row, "not measured", va="center", transform=axes.get_yaxis_transform())
            continue
        low, middle, high = (
            value * panel.scale for value in (min(metric.values), metric.median, max(metric.values))
        )
        if logarithmic:  # There, a bar's length would mean nothing.
            axes.plot(middle, row, "o", color=COLOR, markersize=9)
        else:
            axes.barh(row, middle, height=0.65, color=COLOR)
        axes.hlines(row, low, high, color="black", linewidth=1)
        axes.annotate(figure(middle), (high, row), (8, 0), textcoords="offset points", va="center")
    if logarithmic:
        axes.set_xscale("log")
        axes.grid(axis="y", color="0.92")
    else:
        axes.locator_params(axis="x", nbins=5)  # Room for long numbers.
    better = "higher" if measured[0].higher_is_better else "lower"
    axes.set_title(panel.title + (f" ({better} is better)" if panel.ranked else ""), loc="left")
    axes.set_xlabel(panel.unit + (", log scale" if logarithmic else ""))
    axes.set_yticks(range(len(panel.metrics)), list(panel.metrics), parse_math=False)
    axes.set_ylim(len(panel.metrics) - 0.5, -0.5)
    axes.margins(x=0.18)
    axes.spines[["top", "right"]].set_visible(False)
