"""What the parts of the curation benchmark share."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks import corpus
from benchmarks.contenders import BIN, install_peers, peer_version
from benchmarks.measure import Measurement, empty_folder, measure
from benchmarks.parts import Setting

PAGE_BYTES = 3000  # About the mean size of a FineWeb document.


@dataclass(frozen=True)
class Outcome:
    """What a part measured: as a section of the report, and as JSON."""

    markdown: str
    figures: dict[str, Any]


class Bench(Setting):
    @cached_property
    def peer_python(self) -> Path:
        """Has the `curation-peers` group of pyproject.toml, and can import `benchmarks`."""
        return install_peers(self.home / "curation-peers")

    def version_of(self, peer: str) -> str:
        return peer_version(self.peer_python, peer)

    @cached_property
    def english(self) -> Path:
        """JSONL with `id` and `text`: the corpus's English prose, cut to the size of web pages."""
        corpus.ensure_built(self.home / "corpus")
        path = self.work / "english.jsonl"
        lines = corpus.lines_of(corpus.files_of(self.home / "corpus", "english"))
        pages = (page for line in lines for page in pages_of(json.loads(line)["text"]))
        with path.open("w", encoding="utf-8") as out:
            for number, page in enumerate(pages):
                print(json.dumps({"id": str(number), "text": page}, ensure_ascii=False), file=out)
        return path

    def english_slice(self, size: float) -> Path:
        """About `size` bytes, taken evenly from all of `english`."""
        return corpus.even_slice((self.english,), size, self.work / f"english-{size:.0f}.jsonl")[0]

    def prepare(self, path: Path, *options: str, workers: int = 1) -> tuple[Measurement, Any]:
        """Times a whole `tokenmill prepare` with no tokenizer, and returns its manifest too."""
        with empty_folder(self.work / "out") as out:
            command = [str(BIN / "tokenmill"), "prepare", str(path), "-o", str(out)]
            command += ["--tokenizer", "none", "--workers", str(workers), *options]
            return measure(command, workers), json.loads((out / "manifest.json").read_bytes())


def pages_of(text: str) -> Iterator[str]:
    """Cuts only at the ends of lines."""
    while (end := text.find("\n", PAGE_BYTES)) > 0:
        yield text[:end]
        text = text[end:].lstrip("\n")
    if text.strip():
        yield text
