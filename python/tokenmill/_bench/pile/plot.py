"""pile_training_curves.png"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenmill._bench._plots import new_page, save_page
from tokenmill._bench.pile.runs import Trained

Row = tuple[str, list[dict[str, Any]]]  # A held-out set's label, and each model's figures on it.

_COLORS = {
    "unigram": "#9a9a9a",
    "resnet_bk_baseline": "#4c86b8",
    "resnet_bk_full": "#e08a2e",
    "transformer": "#3f9b63",
}


def save(trained: Trained, rows: Sequence[Row], path: Path) -> None:
    first = next(iter(trained.values()))
    title = f"Models trained on {first['tokens']:,} tokens"
    page = new_page(title, first["device"], max(7.5, 0.11 * len(rows) * (len(trained) + 1)))
    axes = page.subplot_mosaic([["loss", "sets"], ["perplexity", "sets"], ["time", "sets"]])
    for number, (name, results) in enumerate(trained.items()):
        color, width = _COLORS[name], 0.8 / len(trained)
        offset = (number + 0.5) * width - 0.4
        curve, epochs = results["curve"], results["epochs"]
        numbers = range(1, len(epochs) + 1)
        tokens = [point["tokens"] / 1e6 for point in curve]
        axes["loss"].plot(tokens, [point["loss"] for point in curve], color=color, label=name, lw=1)
        axes["perplexity"].plot(numbers, [e["val_perplexity"] for e in epochs], "o-", color=color)
        seconds = [epoch["seconds"] for epoch in epochs]
        axes["time"].bar([n + offset for n in numbers], seconds, width, color=color)
        for place, (_, found) in enumerate(rows):
            figures = found[number]
            axes["sets"].barh(place + offset, figures["bits_per_byte"], width, color=color)
            if ends := figures["bits_per_byte_interval"]:
                axes["sets"].hlines(place + offset, *ends, color="black", linewidth=0.8)
    for key, (heading, unit) in {
        "loss": ("Training loss", "million tokens"),
        "perplexity": ("Held-out perplexity", "epoch"),
        "time": ("Seconds an epoch", "epoch"),
        "sets": ("Held-out text, with 95% intervals", "bits per byte (lower is better)"),
    }.items():
        axes[key].set_title(heading, loc="left")
        axes[key].set_xlabel(unit)
        axes[key].spines[["top", "right"]].set_visible(False)
        if unit == "epoch":
            axes[key].locator_params(axis="x", integer=True, min_n_ticks=1)
    axes["loss"].legend(frameon=False, fontsize="small", ncols=2)
    axes["perplexity"].set_ylim(bottom=0)
    axes["sets"].set_yticks(range(len(rows)), [label[:32] for label, _ in rows], parse_math=False)
    axes["sets"].set_ylim(len(rows) - 0.5, -0.5)
    save_page(page, path)
