"""The rows and tokenizers that the parts of the fine-tuning benchmark share."""

import json
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import tokenmill
from benchmarks import corpus, models
from benchmarks.contenders import install_peers
from benchmarks.parts import Setting
from tokenmill._bench._generated_rows import Maker, Row, rows
from tokenmill._bench._row_files import write_rows

TEXT_DOMAINS = ("english", "technical")
ROWS_NOTE = (
    "The rows are generated, with seeded lengths and turn counts. Their text is passages of the "
    "corpus's English and technical domains, none of them twice in a file."
)


class Shape(NamedTuple):
    kind: Callable[[Maker], Row]
    rows: int
    few_rows: int  # For `datasets`, which would take too long on all.


SHAPES = {
    "alpaca": Shape(Maker.alpaca, 30_000, 3_000),
    "sharegpt": Shape(Maker.sharegpt, 10_000, 2_000),
}


class Passages:
    """Hands out a text from start to end, cut at spaces."""

    def __init__(self, texts: list[str]) -> None:
        self._texts = iter(texts)
        self._held = ""

    def __call__(self, length: int) -> str:
        self._held = self._held.lstrip()
        while (end := self._held.find(" ", length)) < 0:
            if (text := next(self._texts, None)) is None:
                sys.exit("The corpus has too little text for so many rows; lower --scale.")
            self._held = f"{self._held}\n\n{text}".lstrip()
        passage, self._held = self._held[:end], self._held[end:]
        return passage.rstrip()


@dataclass
class Bench(Setting):
    shapes: list[str]
    templates: list[str]
    workers: list[int]
    scale: float

    @cached_property
    def peer_python(self) -> Path:
        return install_peers(self.home / "finetune-peers")

    @cached_property
    def _texts(self) -> list[str]:
        corpus.ensure_built(self.home / "corpus")
        files = (corpus.files_of(self.home / "corpus", domain) for domain in TEXT_DOMAINS)
        texts = [json.loads(line)["text"] for line in corpus.lines_of(sum(files, ()))]
        random.Random(0).shuffle(texts)
        return texts

    def rows(self, shape: str, *, few: bool) -> tuple[Path, int]:
        """A JSONL file and its row count. The rows have no dirt, so every tool takes them all."""
        kind, whole, part = SHAPES[shape]
        count = max(10, round((part if few else whole) * self.scale))
        path = self.work / f"{shape}-{count}.jsonl"
        if not path.exists():
            maker = Maker(0, dirty=False, passage=Passages(self._texts))
            write_rows(rows(kind, count, maker), path)
        return path, count

    def tokenizer(self, template: str) -> Path:
        if (Path(template) / "tokenizer.json").exists():
            return Path(template).resolve()
        if folder := models.unpack(template, models.SHARED, self.home / "tokenizers"):
            return folder
        sys.exit(
            f"{template} is neither a folder with a tokenizer.json nor in {models.SHARED}; "
            "download a chat model's tokenizer files, and pass their folder to --templates."
        )

    def prepared(self, shape: str, max_length: int) -> Path:
        """The few rows, with the first template, cut to a length."""
        out = self.work / f"prepared-{shape}-{max_length}"
        if not out.exists():
            source, tokenizer = self.rows(shape, few=True)[0], self.tokenizer(self.templates[0])
            tokenmill.prepare(
                source, out, tokenizer=tokenizer, max_length=max_length, overlong="truncate"
            )
        return out
