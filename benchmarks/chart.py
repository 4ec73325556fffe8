"""Draws docs/speed.png from the tables of docs/performance.md, so that the two can't disagree."""

import re
from pathlib import Path
from typing import Any, NamedTuple

DOCS = Path(__file__).parents[1] / "docs"
OURS, THEIRS = "#1f6fb2", "#b4b9c0"
TOKENIZERS = {
    "gpt2": "GPT-2",
    "llama3_1": "Llama 3",
    "qwen3": "Qwen 3",
    "gptoss": "gpt-oss",
    "gemma3": "Gemma 3",
}

Row = dict[str, str]
Bar = tuple[str, float]


class Panel(NamedTuple):
    title: str
    unit: str
    groups: list[list[Bar]]  # tokenmill's bar comes first in each.


def table_after(manual: str, start: str) -> list[Row]:
    found = re.search(r"(?m)(^\|.*\n)+", manual[manual.index(start) :])
    assert found, f"no table follows {start!r}"
    header, _, *rows = (
        [c.strip() for c in line.split("|")[1:-1]] for line in found[0].splitlines()
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


def figure(cell: str) -> float:
    return float(cell.split()[0].replace(",", ""))


def without_version(name: str) -> str:
    return re.sub(r"(, NumPy)? [\d.]+$| \(.*", "", name)


def panels(manual: str) -> list[Panel]:
    tokenizing = [
        [
            (f"{TOKENIZERS[row['Tokenizer']]}: tokenmill", figure(row["tokenmill, MB/s"])),
            (without_version(row["Best peer"]), figure(row["Its MB/s"])),
        ]
        for row in table_after(manual, "### zstd input")
    ]
    curating = []
    for step, start in {"Filters": "FineWeb filters, one core", "MinHash": "14 bands of 8"}.items():
        ours, theirs = (figure(row["MB/s"]) for row in table_after(manual, start))
        curating.append([(f"{step}: tokenmill", ours), ("datatrove", theirs)])
    loading = [
        (without_version(row["Loader"]), figure(row["M tokens a CPU-second"]))
        for row in table_after(manual, "## The loader")
    ]
    two_cpus = next(row for row in table_after(manual, "## Streams") if row["CPUs"] == "2")
    streaming = [
        ("tokenmill", figure(two_cpus["tokenmill, M tokens/s"])),
        ("datasets", figure(two_cpus["`datasets`"])),
    ]
    return [
        Panel("JSONL.zst to ids on disk, beside the best peer", "MB/s on two CPUs", tokenizing),
        Panel("Curating", "MB/s on one CPU", curating),
        Panel("Loading batches", "million tokens a CPU-second", [loading]),
        Panel("Streaming from raw text", "million tokens/s on two CPUs", [streaming]),
    ]


def draw_panel(axes: Any, panel: Panel) -> None:
    at, places, names = 0.0, [], []
    for group in panel.groups:
        for number, (name, value) in enumerate(group):
            bar = axes.barh(at, value, 0.85, color=THEIRS if number else OURS)
            axes.bar_label(bar, [f"{value:,.0f}" if value >= 100 else f"{value:.3g}"], padding=3)
            places.append(at)
            names.append(name)
            at -= 1
        at -= 0.5
    axes.set_yticks(places, names)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.margins(x=0.13, y=0.03)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.set_title(f"{panel.title}\n{panel.unit}", loc="left", fontsize=10)


def main() -> None:
    import matplotlib.pyplot as plt

    drawn = panels((DOCS / "performance.md").read_text())
    heights = [sum(map(len, panel.groups)) for panel in drawn[1:]]
    layout = [[0, 1], [0, 2], [0, 3]]
    chart, axes = plt.subplot_mosaic(
        layout, figsize=(10, 4.8), height_ratios=heights, layout="constrained"
    )
    for number, panel in enumerate(drawn):
        draw_panel(axes[number], panel)
    chart.savefig(DOCS / "speed.png", dpi=110, metadata={"Description": repr(drawn)})


if __name__ == "__main__":
    main()
