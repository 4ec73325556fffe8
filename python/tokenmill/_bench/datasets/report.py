"""The tables of `tokenmill bench datasets`."""

from __future__ import annotations

from typing import Any

from tokenmill._bench import _steps
from tokenmill._bench._text import figure, one_line, table, with_spread
from tokenmill._bench.datasets import samples
from tokenmill._bench.datasets.runs import PEER_PACKAGES, PHASES, measured
from tokenmill._bench.datasets.sides import Datasets, Tokenmill
from tokenmill._bench.result import Result
from tokenmill._text import counted

METHOD = """\
- load_raw: parsing the file and storing its rows, with no tokenizer.
- to_hf_map, to_hf_iterable: rendering and tokenizing the file, to disk and as a stream.
  tokenmill also makes masks, and pads the stream's rows to the longest.
- iteration: the stored ids, as a Python list an example.
- sampling, oversampling: reading 100 examples, and each five times, in shuffled NumPy batches.
- MB: the most that the process gained during the phase. Both sides have one worker."""


def summary(result: Result) -> str:
    settings = result.settings
    overview, notes = [["Data set", "Rows from", "Schema", "Rows", "Kept", "Tokens"]], []
    for key, facts in settings["datasets"].items():
        source = {None: "not fetched", samples.GENERATED: "GENERATED"}.get(facts["source"])
        counts = (facts.get(name) for name in ("rows", "documents", "tokens"))
        overview.append([key, source or facts["source"], facts.get("schema", "")])
        overview[-1] += ("" if count is None else f"{count:,}" for count in counts)
        for name, words in {"not_fetched": "was not fetched:", "failed": "failed in"}.items():
            if name in facts:
                notes.append(one_line(f"- {key} {words} {facts[name]}"))
    parts = [table(overview, "<<<>>>"), "\n".join(notes)]
    if any(facts["source"] == samples.GENERATED for facts in settings["datasets"].values()):
        parts.append(
            "GENERATED rows are made-up words in the set's schema. Their figures are not the set's."
        )
    if keys := measured(result):
        parts += (_phase_table(result, key) for key in keys)
        runs = f"Medians of {counted(settings['repeats'], 'run')}, after one that is not timed"
        parts += [one_line(f"{runs}, with {settings['tokenizer']}."), METHOD]
    if settings["not_installed"]:
        parts.append(f"To compare with datasets, run `pip install {' '.join(PEER_PACKAGES)}`.")
    return "\n\n".join(filter(None, parts))


def _phase_table(result: Result, key: str) -> str:
    def metrics(side: str, phase: str) -> list[Any]:
        return [result.metrics.get(f"{key}.{side}.{phase}_{name}") for name in _steps.UNITS]

    sides = [side.name for side in (Tokenmill, Datasets) if metrics(side.name, PHASES[0])[0]]
    label = " (GENERATED)" * (result.settings["datasets"][key]["source"] == samples.GENERATED)
    rows = [[key + label, *(t for s in sides for t in (f"{s}, ms", "Examples/s", "MB"))]]
    rows[0] += ["Lead"] * (len(sides) - 1)
    for phase in PHASES:
        found = [metrics(side, phase) for side in sides]
        rows.append([phase])
        for seconds, speed, size in found:
            if seconds:
                rows[-1] += (with_spread(seconds, 1e3), figure(speed.median), f"{size.median:.1f}")
        if len(found) > 1 and found[1][1]:
            rows[-1].append(f"{figure(found[0][1].median / found[1][1].median)}x")
        rows[-1] += [""] * (len(rows[0]) - len(rows[-1]))
    return table(rows, "<" + ">" * (len(rows[0]) - 1))
