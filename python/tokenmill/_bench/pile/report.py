"""The benchmark's files and tables."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tokenmill._bench import _machine
from tokenmill._bench._text import figure, one_line, table
from tokenmill._bench.pile import plot
from tokenmill._bench.pile.runs import Trained
from tokenmill._bench.result import Result, write_file

_AS_THEY_ARE = (
    "forward_flops",
    "backward_flops",
    "optimizer_flops",
    "total_flops_per_step",
    "total_training_flops",
    "peak_memory_mb",
    "model_size_mb",
    "parameters",
    "tokens_per_second",
    "data_wait_share",
    "expert_share",
    "core_share",
    "device",
    "run",
    "held_out",
    "curve",
)
# The label and unit of each figure of results.json that says what a run cost.
_COSTS = {
    "seconds": ("training time", "s"),
    "tokens_per_second": ("speed", "tokens/s"),
    "forward_flops": ("forward", "FLOPs a step"),
    "backward_flops": ("backward", "FLOPs a step"),
    "optimizer_flops": ("optimizer", "FLOPs a step"),
    "total_training_flops": ("all steps", "FLOPs"),
    "peak_memory_mb": ("peak memory", "MB"),
    "model_size_mb": ("model size", "MB"),
    "data_wait_share": ("waiting for data", "share of the time"),
}


def save_files(trained: Trained, titles: Mapping[str, str], folder: Path) -> None:
    models = {name: _model_file(name, results) for name, results in trained.items()}
    comparison: dict[str, Any] = {"pile": models}
    for key in titles:
        scored = {name: r["others"][key] for name, r in trained.items() if key in r["others"]}
        comparison[key] = scored or None
    files = {f"{name}_pile_results.json": content for name, content in models.items()}
    for name, content in (files | {"pile_cross_dataset_comparison.json": comparison}).items():
        write_file(folder / name, f"{json.dumps(content, indent=1, allow_nan=False)}\n".encode())
    plot.save(trained, _held_out_sets(trained, titles), folder / "pile_training_curves.png")


def _model_file(name: str, results: dict[str, Any]) -> dict[str, Any]:
    """First the members that ResNet-BK's own benchmark writes. Its losses were not held out."""
    held_out, epochs = results["held_out"], results["epochs"]
    return {
        "model_name": name,
        "dataset_name": "pile",
        "config": results["settings"],
        "final_loss": held_out["loss"],
        "final_perplexity": held_out["perplexity"],
        "best_perplexity": min(epoch["val_perplexity"] for epoch in epochs),
        "training_time": results["seconds"],
        "total_tokens": results["tokens"],
        "vocab_size": results["tokenizer"]["vocab_size"],
        "domain_perplexities": {key: d["perplexity"] for key, d in held_out["domains"].items()},
        "epoch_losses": [epoch["val_loss"] for epoch in epochs],
        "epoch_perplexities": [epoch["val_perplexity"] for epoch in epochs],
        "epoch_times": [epoch["seconds"] for epoch in epochs],
        "epoch_training_losses": [epoch["loss"] for epoch in epochs],
    } | {key: results[key] for key in _AS_THEY_ARE}


def _held_out_sets(trained: Trained, titles: Mapping[str, str]) -> list[plot.Row]:
    """The domains, ranked by the last model; their averages; and the other sets."""

    def row(label: str, pick: Callable[[Any, str], Any], key: str = "") -> plot.Row:
        return label, [pick(results, key) for results in trained.values()]

    last = [*trained.values()][-1]
    domains = last["held_out"]["domains"]
    unnamed = "(none)" if len(domains) > 1 else "(all)"
    rows = [
        row(one_line(key) or unnamed, lambda r, key: r["held_out"]["domains"][key], key)
        for key in domains
    ]
    if len(domains) > 1:
        rows.append(row("(micro average)", lambda r, _: r["held_out"]))
        rows.append(row("(macro average)", lambda r, _: r["held_out"]["macro"]))
    return rows + [row(titles[key], lambda r, key: r["others"][key], key) for key in last["others"]]


def summary(trained: Trained, titles: Mapping[str, str]) -> str:
    quality = [["perplexity (bits/byte)", "tokens", *trained]]
    for label, found in _held_out_sets(trained, titles):
        cells = (f"{figure(f['perplexity'])} ({f['bits_per_byte']:.3f})" for f in found)
        quality.append([label, f"{found[0]['tokens']:,}" if "tokens" in found[0] else "", *cells])
    costs = [["cost", "unit", *trained]] + [
        [label, unit, *(figure(results[key]) for results in trained.values())]
        for key, (label, unit) in _COSTS.items()
    ]
    first, sides = next(iter(trained.values())), ">" * len(trained)
    headline = f"Each model trained on {first['tokens']:,} tokens, on {first['device']}."
    parts = [headline, table(quality, "<>" + sides)]
    if len(first["held_out"]["domains"]) > 1:
        parts.append("\n".join(_variation(name, results) for name, results in trained.items()))
    parts.append(table(costs, "<<" + sides))
    floor = trained["unigram"]["held_out"]["loss"]
    if weak := [name for name, results in trained.items() if results["held_out"]["loss"] > floor]:
        parts.append(f"Worse than unigram: {', '.join(weak)}. Raise --data-limit or --lr.")
    return "\n\n".join(parts)


def _variation(name: str, results: dict[str, Any]) -> str:
    (easiest, low), *_, (hardest, high) = results["held_out"]["domains"].items()
    ratio = figure(high["perplexity"] / low["perplexity"])
    ends = f"{hardest or '(none)'}, is {ratio} times that on the easiest, {easiest or '(none)'}"
    return one_line(f"{name}: perplexity on the hardest domain, {ends}.")


def result(trained: Trained, given: dict[str, Any], folder: Path) -> Result:
    first = next(iter(trained.values()))
    settings = given | {"data": first["data"][0]["fingerprint"]}
    settings |= {"trained_tokens": first["tokens"], "vocab_size": first["tokenizer"]["vocab_size"]}
    hardware = _machine.hardware(folder.resolve()) | {"device": first["device"]}
    found = Result("pile", settings, hardware, _machine.versions("torch"))
    for name, results in trained.items():
        for key, (_, unit) in _COSTS.items():
            higher = key == "tokens_per_second"
            found.add(f"{name}.{key}", results[key], unit=unit, higher_is_better=higher)
        for key, scored in {"pile": results["held_out"], **results["others"]}.items():
            found.add(f"{name}.{key}.loss", scored["loss"], unit="nats", higher_is_better=False)
    return found
