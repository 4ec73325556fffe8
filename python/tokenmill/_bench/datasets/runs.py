"""Measures each data set's phases."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tokenmill
from tokenmill import Error
from tokenmill._bench import _machine, _peer, _steps
from tokenmill._bench.datasets import samples
from tokenmill._bench.datasets.catalog import DATA_SETS
from tokenmill._bench.datasets.sides import Datasets, Tokenmill
from tokenmill._bench.result import Result

PEER_PACKAGES = ("datasets", "transformers")
# But for detection, these are the names that Oumi's benchmark has.
PHASES = (
    "load_raw",
    "detection",
    "to_hf_map",
    "to_hf_iterable",
    "iteration_first_100",
    "iteration_full",
    "sampling",
    "oversampling",
)


@dataclass(frozen=True)
class Settings:
    rows: Mapping[str, int]  # By the key of each set to measure.
    repeats: int
    tokenizer: str
    chat_template: str | None = None
    data_folder: Path | None = None  # In place of the hub.
    stand_ins: str | None = None  # "missing" or "all".
    with_peer: bool = True
    folder: str | None = None  # For the temporary files.


def run(settings: Settings, tell: Callable[[str], None]) -> Result:
    """What became of each set is under "datasets" in the result's settings."""
    tokenizer = tokenmill.Tokenizer.load(settings.tokenizer)
    missing = _peer.missing(*PEER_PACKAGES) if settings.with_peer else []
    with_peer = settings.with_peer and not missing
    described: dict[str, Any] = {
        "tokenizer": tokenizer._native.files.name,
        "chat_template": settings.chat_template,
        "repeats": settings.repeats,
        "not_installed": missing,
        "datasets": {},
    }
    versions = _machine.versions("jinja2", *PEER_PACKAGES * with_peer)
    with _machine.work_folder(settings.folder) as work:
        result = Result("datasets", described, _machine.hardware(work), versions)
        for key in settings.rows:
            tell(f"Measuring {key}")
            (folder := work / key).mkdir()
            facts = result.settings["datasets"][key] = {"repository": DATA_SETS[key].repository}
            if sample := _sample(key, settings, folder, facts):
                _measure(result, key, sample, tokenizer, settings, with_peer)
            shutil.rmtree(folder)
    return result


def _sample(
    key: str, settings: Settings, work: Path, facts: dict[str, Any]
) -> samples.Sample | None:
    rows, sample = settings.rows[key], None
    try:
        if settings.stand_ins != "all" and settings.data_folder:
            sample = samples.from_folder(key, rows, work, settings.data_folder)
        elif settings.stand_ins != "all":
            sample = samples.from_hub(key, rows, work)
    except Error as error:
        facts["not_fetched"] = str(error)
    if sample is None and settings.stand_ins:
        sample = samples.generated(key, rows, work)
    facts |= {"source": sample and sample.source, "rows": sample and sample.rows}
    return sample


def _measure(
    result: Result,
    key: str,
    sample: samples.Sample,
    tokenizer: tokenmill.Tokenizer,
    settings: Settings,
    with_peer: bool,
) -> None:
    facts, work, to_chats = (
        result.settings["datasets"][key],
        sample.path.parent,
        DATA_SETS[key].to_chats,
    )
    template = settings.chat_template if to_chats else None
    steps: dict[str, _steps.Step] = {}

    def add_steps(side: Tokenmill | Datasets) -> None:
        own = {phase: getattr(side, phase) for phase in PHASES if hasattr(side, phase)}
        for step in own.values():
            _steps.run_once(step, work)
        steps.update({f"{key}.{side.name}.{phase}": step for phase, step in own.items()})

    with _steps.quiet_and_serial():
        try:
            ours = Tokenmill(
                sample, {"tokenizer": tokenizer, "chat_template": template}, work / "a"
            )
            add_steps(ours)
        except Error as error:
            facts["failed"] = f"tokenmill: {error}".replace(f"{work}/", "")
            return
        facts["schema"] = tokenmill.detect_schema(sample.path)
        facts |= {name: ours.report[name] for name in ("documents", "tokens", "dropped")}
        if with_peer:
            try:
                theirs = _peer_tokenizer(work / "a")
                add_steps(Datasets(sample, theirs, to_chats, work / "b"))
            except Exception as error:  # A set that the peer can't take is a finding.
                cause = str(error.__cause__ or error).strip().partition("\n")[0]
                facts["failed"] = f"datasets: {type(error).__name__}: {cause}"
        _steps.measure(result, steps, settings.repeats, work)
    for side in (Tokenmill, Datasets):
        if speed := result.metrics.get(f"{key}.{side.name}.iteration_full_examples_per_second"):
            result.metrics[f"{key}.{side.name}.examples_per_second"] = speed


def _peer_tokenizer(prepared: Path) -> Any:
    """With the files and the template that tokenmill used."""
    if not (prepared / "tokenizer.json").exists():
        raise Error("it needs a tokenizer that has a tokenizer.json")
    from transformers import PreTrainedTokenizerFast

    return PreTrainedTokenizerFast.from_pretrained(prepared)


def measured(result: Result) -> list[str]:
    return [key for key, facts in result.settings["datasets"].items() if "schema" in facts]
