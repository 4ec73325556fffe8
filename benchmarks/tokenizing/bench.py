"""The inputs, tokenizers and peers that the parts of the tokenizing benchmark share."""

import importlib.metadata
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import corpus, models
from benchmarks.contenders import ORACLE, PEERS, Peer, install_peers, peer_version
from benchmarks.corpus import WHOLE_CORPUS, Files
from benchmarks.measure import Failed
from benchmarks.parts import Setting
from benchmarks.targets import Target
from benchmarks.tokenizing.cell import Cell
from benchmarks.tokenizing.comparison import Case, Comparison, Race, cause_of
from tokenmill._bench._machine import read_into_page_cache

TRIAL_BYTES = 5e6


class Report(NamedTuple):
    """A part yields one whenever it has measured more. Each replaces the one before."""

    paragraphs: list[str]
    targets: list[Target]
    records: Sequence[Any]  # Dataclasses or dictionaries, for the JSON file.


@dataclass
class Bench(Setting):
    tokenizers: Path
    chosen_models: list[str] | None
    domains: list[str]
    chosen_peers: list[str]
    workers: int
    max_bytes: float | None
    reach: float

    versions: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _folders: dict[str, Path | None] = field(default_factory=dict)
    _comparisons: dict[str, Comparison] = field(default_factory=dict)
    _pythons: dict[str, Path | None] = field(default_factory=dict)
    _slices: dict[tuple[str, float | None], Files] = field(default_factory=dict)
    _trials: dict[tuple[str, str], Cell | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.versions["tokenmill"] = importlib.metadata.version("tokenmill")

    def note(self, text: str) -> None:
        print(text, file=sys.stderr)
        self.notes.append(text)

    def models(self, usual: list[str]) -> list[str]:
        """Those of --models, or else the part's usual ones, without any that are absent."""
        names = self.chosen_models or usual
        for name in [name for name in names if name not in self._folders]:
            self._folders[name] = models.unpack(name, self.tokenizers, self.home / "tokenizers")
            if self._folders[name] is None:
                self.note(
                    f"**{name} is left out:** {self.tokenizers / name} has no tokenizer.json. Put "
                    f"the model's tokenizer files in DIR/{name}, and pass `--tokenizers DIR`."
                )
        return [name for name in names if self._folders[name]]

    def tokenizer(self, model: str) -> Path:
        return self.home / "tokenizers" / model

    def comparison(self, model: str) -> Comparison:
        if model not in self._comparisons:
            folder = self.tokenizer(model)
            self._comparisons[model] = Comparison(model, folder, self.work, self.reach)
        return self._comparisons[model]

    def checked_cells(self) -> list[Cell]:
        return [cell for comparison in self._comparisons.values() for cell in comparison.cells]

    def files(self, domain: str, limit: float | None = None) -> Files:
        """A domain or an even slice of it, in the page cache."""
        limit = min(filter(None, (limit, self.max_bytes)), default=None)
        if (domain, limit) not in self._slices:
            whole = corpus.files_of(self.home / "corpus", domain)
            path = self.work / f"{domain}-{limit}.jsonl"
            self._slices[domain, limit] = corpus.even_slice(whole, limit, path)
        read_into_page_cache(self._slices[domain, limit])
        return self._slices[domain, limit]

    def case(self, domain: str, limit: float | None = None, workers: int | None = None) -> Case:
        whole, files = self.files(domain), self.files(domain, limit)
        return Case(domain, files, workers or self.workers, *map(corpus.size_of, (whole, files)))

    def python_of(self, peer: str) -> Path | None:
        """None if the peer wasn't chosen, or doesn't install."""
        package, group, *_ = PEERS[peer]
        if peer not in self.chosen_peers:
            return None
        if group not in self._pythons:
            try:
                self._pythons[group] = install_peers(self.home / group)
            except subprocess.CalledProcessError:
                self._pythons[group] = None
                self.note(f"**The group `{group}` of pyproject.toml doesn't install here.**")
        if (python := self._pythons[group]) and peer not in self.versions:
            self.versions[peer] = peer_version(python, package)
        return python

    def peers(self, model: str, name: str, methods: Iterable[str]) -> list[Peer]:
        python, recipe = self.python_of(name), self.comparison(model).recipe
        return [Peer(name, method, python, recipe) for method in methods] if python else []

    def trial(self, model: str, name: str) -> Cell | None:
        """A peer's first run with a tokenizer, on a slice of the corpus. None if it can't.

        It checks the ids of peers that never finish a race, and warms their files and caches.
        """
        if (model, name) not in self._trials:
            self._trials[model, name] = None
            comparison, case = self.comparison(model), self.case(WHOLE_CORPUS, TRIAL_BYTES)
            comparison.expect(case)
            try:
                for peer in self.peers(model, name, PEERS[name].methods[:1]):
                    self._trials[model, name] = comparison.check(peer, case)
            except Failed as failure:
                if name == ORACLE:
                    raise
                self.note(f"{name} can't run {model}: `{cause_of(failure)}`")
        return self._trials[model, name]

    def races_alone(
        self, model: str, domain: str, workers: int, names: list[str]
    ) -> Iterator[Race]:
        """tokenmill's, and one among each peer's methods. The slow peers get a slice."""
        comparison = self.comparison(model)
        yield comparison.race(self.case(domain, None, workers), [comparison.ours])
        for name in filter(lambda name: self.trial(model, name), names):
            kind = PEERS[name]
            peers = self.peers(model, name, kind.methods + kind.spare_methods)
            if kind.slice_bytes:  # Its rate depends on this figure.
                comparison.start_up_seconds(peers[0], workers, self.repeats)
            race = comparison.race(self.case(domain, kind.slice_bytes, workers), peers)
            if not race.finishers:
                sys.exit(f"{name} failed in every way: {model}, {domain}.")
            yield race
