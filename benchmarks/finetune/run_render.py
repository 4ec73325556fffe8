"""Renders each row with the chat template, as transformers sets jinja2 up, and keeps nothing.

Usage: run_render.py INPUT TOKENIZER FOLDER PROCESSES

Each process takes an equal part of the file. FOLDER/facts.json gets the rows rendered, and the
seconds that the slowest process spent in the template.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

from jinja2 import Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from benchmarks.finetune.messages import messages_of

BATCH_ROWS = 100


def refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def load_template(tokenizer: Path) -> tuple[Template, dict[str, Any]]:
    """With its variables."""
    config = json.loads((tokenizer / "tokenizer_config.json").read_bytes())
    file = tokenizer / "chat_template.jinja"
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = partial(json.dumps, ensure_ascii=False)
    environment.globals |= {"raise_exception": refuse, "strftime_now": datetime.now().strftime}
    tokens = {name: token for name, token in config.items() if name.endswith("_token") and token}
    source = file.read_text("utf-8") if file.exists() else config["chat_template"]
    variables = tokens | {"tools": None, "documents": None, "add_generation_prompt": False}
    return environment.from_string(source), variables


def lines_of_part(source: Path, part: int, parts: int) -> Iterator[bytes]:
    """Those that start in it."""
    at, end = (source.stat().st_size * edge // parts for edge in (part, part + 1))
    with source.open("rb", buffering=1 << 20) as file:
        if at:
            file.seek(at - 1)
            at += len(file.readline()) - 1
        while at < end:
            yield (line := file.readline())
            at += len(line)


def render(lines: Iterator[bytes], template: Template, variables: dict[str, Any]) -> list[float]:
    rows, seconds = 0, 0.0
    while batch := [messages_of(json.loads(line)) for line in islice(lines, BATCH_ROWS)]:
        start = time.perf_counter()
        for messages in batch:
            template.render(messages=messages, **variables)
        seconds += time.perf_counter() - start
        rows += len(batch)
    return [rows, seconds]


def run(source: Path, tokenizer: Path, folder: Path, processes: int) -> None:
    template = load_template(tokenizer)
    for part in range(1, processes):  # Forking is the cheapest way to start them.
        if os.fork() == 0:
            done = render(lines_of_part(source, part, processes), *template)
            (folder / f"{part}.json").write_text(json.dumps(done))
            os._exit(0)
    parts = [render(lines_of_part(source, 0, processes), *template)]
    for _ in range(1, processes):
        os.wait()
    parts += (json.loads((folder / f"{part}.json").read_text()) for part in range(1, processes))
    rows, seconds = zip(*parts, strict=True)
    (folder / "facts.json").write_text(json.dumps({"rows": sum(rows), "seconds": max(seconds)}))


if __name__ == "__main__":
    run(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]))
