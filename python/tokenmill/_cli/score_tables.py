"""Evaluations, for a terminal."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tokenmill._bench._text import figure, one_line, table

Figures = dict[str, Any]
Rows = list[tuple[str, ...]]


def of_model(result: Figures) -> str:
    rows: Rows = [
        ("domain", "documents", "tokens", "loss", "perplexity", "95% interval", "bits/byte")
    ]
    for name, found in _rows(result):
        ends = found["perplexity_interval"]
        rows.append(
            (
                name,
                *(f"{found[key]:,}" if key in found else "" for key in ("documents", "tokens")),
                _with_reach(found, "loss"),
                f"{found['perplexity']:,.2f}" if found["perplexity"] < 1e15 else "over 1e15",
                " to ".join(map(figure, ends)) if ends else "-",
                _with_reach(found, "bits_per_byte"),
            )
        )
    return table(rows, "<>>>>>>") + _footnote(result)


def of_difference(result: Figures) -> str:
    first, second = (dict(_rows(model)) for model in result["models"])
    rows: Rows = [("domain", "tokens", "loss A", "loss B", "B - A", "bits/byte, B - A", "verdict")]
    for name, change in _rows(result["difference"]):
        if change["beyond_noise"]:
            verdict = "B is better" if change["loss"] < 0 else "A is better"
        else:
            verdict = "within noise" if change["loss_interval"] else "too little text"
        rows.append(
            (
                name,
                f"{change['tokens']:,}" if "tokens" in change else "",
                *(f"{model[name]['loss']:.4f}" for model in (first, second)),
                *(_with_reach(change, key, "+") for key in ("loss", "bits_per_byte")),
                verdict,
            )
        )
    return table(rows, "<>>>>><") + _footnote(result["difference"])


def _rows(result: Figures) -> Iterator[tuple[str, Figures]]:
    domains = result["domains"]
    for name, found in domains.items():
        label = one_line(name) or ("(none)" if len(domains) > 1 else "(all)")
        yield label + " *" * (found["interval_over"] == "blocks"), found
    if len(domains) > 1:
        yield "(micro average)", result
        yield "(macro average)", result["macro"]


def _footnote(result: Figures) -> str:
    few = any(found["interval_over"] == "blocks" for found in result["domains"].values())
    return "\n\n* Few documents: the interval holds for these, and others may differ more." * few


def _with_reach(found: Figures, key: str, sign: str = "") -> str:
    ends = found[f"{key}_interval"]
    return f"{found[key]:{sign}.4f}" + (f" ±{ends[1] - found[key]:.4f}" if ends else "")
