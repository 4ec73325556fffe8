"""The page's sections."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from importlib import resources
from itertools import groupby
from typing import Any

from tokenmill._report.facts import Facts, place_of, step_of
from tokenmill._report.markup import Content, Html, bar, table, tag
from tokenmill._text import counted

# A new run in the folder knows the page by this.
SIGNATURE = "<!doctype html><!-- tokenmill report -->"
_HEAD = """<html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
"""
_MOST_ROWS = 30
_REASONS_OF_A_STEP = 5
_RECORD_SHOWN = 600


def render(facts: Facts) -> str:
    style = Html(resources.files(__package__).joinpath("page.css").read_text())
    sections = (_top, _funnel, _reasons, _clusters, _lengths, _sizes, _time, _recipe)
    parts = [tag("title", f"{facts.name}: tokenmill report"), tag("style", style)]
    parts += [part for section in sections for part in section(facts)]
    return SIGNATURE + _HEAD + "\n".join(part.source for part in parts) + "\n</html>\n"


def _share(part: float, whole: float) -> str:
    if not whole:
        return ""
    if 0 < part < whole / 1000:
        return "<0.1%"
    return ">99.9%" if whole * 0.999 < part < whole else f"{part / whole:.1%}"


def _place(origin: Mapping[str, Any]) -> str:
    return f"{origin['file']}, line {origin['line']:,}"


def _quote(caption: str, text: str) -> Html:
    return tag("figure", tag("figcaption", caption), tag("pre", text))


def _fold(title: str, figure: str, *content: Content) -> Html:
    return tag("details", tag("summary", tag("span", figure, kind="number"), title), *content)


def _top(facts: Facts) -> Iterator[Html]:
    run = facts.manifest
    made = f"{counted(len(run['shards']), run['format'] + ' shard')} from "
    made += counted(len(run["inputs"]), "file")
    cards = {
        "records read": f"{run['records_read']:,}",
        "documents": f"{run['documents']:,}",
        "kept": _share(run["documents"], run["records_read"]),
    }
    if run["tokenizer"] is not None:
        made += f", tokenized with {run['tokenizer']['name']}"
        cards["tokens"] = f"{run['tokens']:,}"
    yield tag("h1", facts.name)
    yield tag("p", made)
    yield tag("div", *(tag("div", tag("b", v), name) for name, v in cards.items()), kind="cards")


def _funnel(facts: Facts) -> Iterator[Html]:
    run, read = facts.manifest, facts.manifest["records_read"]
    rows: list[list[Content]] = [["read", "", f"{read:,}", _share(read, read), bar(read, read)]]
    for step in facts.funnel():
        left, removed = step["left"], step["removed"]
        drawn = bar(left, read, removed)
        rows.append([step["step"], f"{removed:,}", f"{left:,}", _share(left, read), drawn])
    yield tag("h2", "From input to output")
    yield table(["Step", "Removed", "Left", "Of all read", ""], rows)
    if "paragraphs_cut" in run:
        yield tag("p", f"Cut out as repeats: {counted(run['paragraphs_cut'], 'paragraph')}.")
    if run["repaired"]:
        yield tag("p", f"Repaired, for invalid UTF-8: {counted(run['repaired'], 'record')}.")
    for file in run["skipped_files"]:
        yield tag("p", f"Left out whole: {file['name']} ({file['reason']}).")


def _reasons(facts: Facts) -> Iterator[Html]:
    run = facts.manifest
    if not run["dropped"] and not run["rejected"]:
        return
    yield tag("h2", "Why records were dropped")
    yield tag("p", "Each counts under the first rule that it failed. Open a reason for examples.")
    if run["rejected"]:
        # A reject is stored as it was, and a page gets passed around.
        masked = run["recipe"].get("pii")
        quotes = [
            _quote(
                f"{_place(reject)}: {reject['reason']}",
                "See rejects.jsonl." if masked else reject["record"][:_RECORD_SHOWN],
            )
            for reject in facts.rejects
        ]
        yield _fold("rejected", _of_all(facts, run["rejected"]), *quotes)
    ranked = sorted(run["dropped"], key=lambda reason: (place_of(reason), -run["dropped"][reason]))
    for step, group in groupby(ranked, step_of):
        reasons = list(group)
        rare = reasons[_REASONS_OF_A_STEP:] if len(reasons) > _REASONS_OF_A_STEP + 1 else []
        yield from (_reason(facts, reason) for reason in reasons[: len(reasons) - len(rare)])
        if rare:
            count = sum(run["dropped"][reason] for reason in rare)
            inside = (_reason(facts, reason) for reason in rare)
            yield _fold(f"{step}: {len(rare)} more reasons", _of_all(facts, count), *inside)


def _of_all(facts: Facts, count: int) -> str:
    return f"{count:,} · {_share(count, facts.manifest['records_read'])}"


def _reason(facts: Facts, reason: str) -> Html:
    quotes = [_example(example) for example in facts.examples if example["reason"] == reason]
    shown = quotes or [tag("p", "The folder has no example of it.")]
    return _fold(reason, _of_all(facts, facts.manifest["dropped"][reason]), *shown)


def _example(example: Mapping[str, Any]) -> Html:
    caption = _place(example)
    if "id" in example:
        caption += f", id {example['id']}"
    if "kept_file" in example:
        caption += f"; matches {example['kept_file']}, line {example.get('kept_line')}"
    return _quote(caption, example["text"] + (" […]" if example.get("truncated") else ""))


def _clusters(facts: Facts) -> Iterator[Html]:
    if facts.overview["clusters"]:
        yield tag("h2", "The largest clusters of duplicates")
    for cluster in facts.overview["clusters"]:
        text, kept = cluster["text"], _place(cluster["kept"])
        first = "; ".join(map(_place, cluster["first_duplicates"]))
        yield _fold(
            " ".join((text or "")[:80].split()) or kept,
            counted(cluster["duplicates"], "duplicate"),
            _quote(f"Kept: {kept}", text or "It is not in the shards."),
            tag("p", f"The first that were dropped: {first}."),
        )


def _basis(facts: Facts) -> str:
    sampled = sum(domain["sampled"] for domain in facts.overview["domains"].values())
    if sampled == facts.manifest["documents"]:
        return "From all documents."
    return f"Estimated from a sample of {counted(sampled, 'document')}."


def _lengths(facts: Facts) -> Iterator[Html]:
    unit = "Bytes" if facts.manifest["tokenizer"] is None else "Tokens"
    counts = {int(least): count for least, count in facts.overview["lengths_from"].items()}
    if not counts:
        return
    at, total, most = facts.overview["percentiles"], sum(counts.values()), max(counts.values())
    rows: list[list[Content]] = []
    for bits in range(min(counts).bit_length(), max(counts).bit_length() + 1):
        least, top = (1 << bits) >> 1, (1 << bits) - 1
        count = counts.get(least, 0)
        name = f"{least:,} to {top:,}" if least < top else str(least)
        rows.append([name, f"{count:,.0f}", _share(count, total), bar(count, most)])
    yield tag("h2", "Lengths")
    yield tag(
        "p",
        f"{_basis(facts)} Shortest {at['0']:,}, median {at['50']:,}, 90th percentile {at['90']:,}, "
        f"99th {at['99']:,}, longest {at['100']:,}.",
    )
    yield table([unit, "Documents", "Share", ""], rows)


def _sizes(facts: Facts) -> Iterator[Html]:
    if facts.manifest.get("domains"):
        yield tag("h2", "By domain")
        yield tag("p", f"Documents and tokens are exact. Bytes: {_basis(facts).lower()}")
        yield from _size_table(
            facts, "Domain", facts.overview["domains"], facts.manifest["domains"]
        )
    yield tag("h2", "By language")
    yield tag("p", f"As CLD2 detects it. {_basis(facts)}")
    yield from _size_table(facts, "Language", facts.overview["languages"], {})


def _size_table(
    facts: Facts, title: str, estimates: Mapping[str, Any], exact: Mapping[str, Any]
) -> Iterator[Html]:
    has_tokens = facts.manifest["tokenizer"] is not None
    unit = "tokens" if has_tokens else "bytes"
    groups = {name: estimate | exact.get(name, {}) for name, estimate in estimates.items()}
    ranked = sorted(groups, key=lambda name: -groups[name][unit])
    total = sum(group[unit] for group in groups.values())
    rows = []
    for name in ranked[:_MOST_ROWS]:
        documents, size, sample = groups[name]["documents"], groups[name][unit], estimates[name]
        row: list[Content] = [name or "(none)", f"{documents:,.0f}", f"{size:,.0f}"]
        row += [f"{sample['bytes'] / sample['tokens']:.2f}"] if has_tokens else []
        rows.append([*row, _share(size, total), bar(size, groups[ranked[0]][unit])])
    ratio = ["Bytes a token"] if has_tokens else []
    yield table([title, "Documents", unit.title(), *ratio, "Share", ""], rows)
    if rest := ranked[_MOST_ROWS:]:
        share = _share(sum(groups[name][unit] for name in rest), total)
        yield tag("p", f"And {len(rest):,} more, with {share} of the {unit}. --json has them all.")


def _time(facts: Facts) -> Iterator[Html]:
    if (timing := facts.timing) is None:
        return
    stages = timing["stages"]
    spent = [stage["seconds"] for stage in stages.values()]
    resumed = (
        " It resumed an earlier attempt, whose time is not here." if timing["kept_shards"] else ""
    )
    yield tag("h2", "Time")
    yield tag(
        "p",
        f"{timing['seconds']:,.2f} s on {counted(timing['workers'], 'worker')}: "
        f"{timing['mb_per_second']:,.1f} MB/s, in {timing['peak_memory_bytes'] / 1e6:,.0f} MB of "
        f"memory. A stage's time is summed over the workers.{resumed}",
    )
    rows = (
        [name, f"{seconds:,.3f}", _share(seconds, sum(spent)), bar(seconds, max(spent))]
        for name, seconds in zip(stages, spent, strict=True)
    )
    yield table(["Stage", "Seconds", "Share", ""], rows)


def _recipe(facts: Facts) -> Iterator[Html]:
    lines = [
        f"{name}: {json.dumps(value, ensure_ascii=False)}"
        for name, value in facts.manifest["recipe"].items()
        if value is not None and value is not False
    ]
    yield tag("h2", "Recipe")
    yield tag("pre", "\n".join(lines), style="max-height:none")
