"""Wording that the commands share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tokenmill._text import counted, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NAME_WIDTH = 10
_MOST_LISTED = 10


def as_utf8(argument: str) -> str:
    """With its stray bytes escaped, so that the engine can take it and say that it is unknown."""
    return argument.encode(errors="backslashreplace").decode()


def totals(counts: Mapping[str, Any]) -> str:
    """Those of its shards, documents and tokens that it has."""
    nouns = [noun for noun in ("shard", "document", "token") if counts.get(f"{noun}s")]
    return ", ".join(counted(counts[f"{noun}s"], noun) for noun in nouns)


def some_of(items: Sequence[str], rest: str) -> str:
    """A value for `table`, with an item a line. `rest` says where all of them are."""
    lines = [item.replace("\n", "\\n") for item in items[:_MOST_LISTED]]
    if len(items) > _MOST_LISTED:
        lines.append(f"and {len(items) - _MOST_LISTED:,} more: see {rest}")
    return ("\n" + " " * (_NAME_WIDTH + 3)).join(lines)


def table(rows: Mapping[str, str]) -> str:
    return "\n".join(printable(f"  {name:<{_NAME_WIDTH}} {value}") for name, value in rows.items())


def count_rows(run: Mapping[str, Any]) -> dict[str, str]:
    """What a manifest or a report says of the records and the tokenizer."""
    counts: dict[str, int] = {}
    by_step = len(run["dropped"]) >= _MOST_LISTED
    for reason, count in run["dropped"].items():
        name = reason.partition(":")[0] if by_step else reason
        counts[name] = counts.get(name, 0) + count
    reasons = [f"{name}: {counts[name]:,}" for name in sorted(counts, key=lambda n: -counts[n])]
    dropped = f"{sum(run['dropped'].values()):,}"
    if len(reasons) > 2:
        dropped = some_of([dropped, *reasons], "dropped in manifest.json")
    elif reasons:
        dropped += f" ({', '.join(reasons)})"
    tokenizer = run["tokenizer"]
    skipped = [f"{file['name']}: {file['reason']}" for file in run["skipped_files"]]
    losses = [f"{name}: {count:,}" for name, count in run.get("shortened", {}).items()]
    rows = {
        "records": f"{run['records_read']:,}",
        "documents": f"{run['documents']:,}",
        "tokens": f"{run['tokens']:,}",
        **_part_rows(run),
        "dropped": dropped,
        **({"shortened": ", ".join(losses)} if losses else {}),
        **({"cut": counted(run["paragraphs_cut"], "paragraph")} if "paragraphs_cut" in run else {}),
        "rejected": f"{run['rejected']:,}" + (" (in rejects.jsonl)" if run["rejected"] else ""),
        "repaired": f"{run['repaired']:,}",
        **({"skipped": some_of(skipped, "skipped_files in manifest.json")} if skipped else {}),
    }
    if tokenizer is None:
        del rows["tokens"]
        return rows | {"tokenizer": "none"}
    return rows | {
        "tokenizer": f"{tokenizer['name']} ({counted(tokenizer['vocab_size'], 'id')})",
        "BOS": _token(tokenizer["bos"]),
        "EOS": _token(tokenizer["eos"]),
    }


def _part_rows(run: Mapping[str, Any]) -> dict[str, str]:
    splits, domains = run.get("splits", {}), run.get("domains", {})
    rows = {name: totals(split) for name, split in splits.items()} if "val" in splits else {}
    if domains:
        largest = sorted(domains, key=lambda d: (-domains[d]["tokens"], -domains[d]["documents"]))
        lines = [f"{name or '(none)'}: {totals(domains[name])}" for name in largest]
        rows["domains"] = some_of(lines, "domains in manifest.json")
    return rows


def _token(token: Mapping[str, Any] | None) -> str:
    return "none" if token is None else f"{token['token']!r} (id {token['id']})"
