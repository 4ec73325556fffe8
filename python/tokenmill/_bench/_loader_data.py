"""The data that `tokenmill bench loader` reads."""

from __future__ import annotations

import json
import os
import struct
from pathlib import Path

import numpy as np

import tokenmill
from tokenmill._bench._machine import read_into_page_cache

SOURCES = 100
SHARDS_EACH = 100
SHARD_DOCUMENTS = 10**6
DOCUMENT_TOKENS = 1000


def write_corpus(out: Path, tokens: int) -> Path:
    """One shard of documents whose lengths are spread like web pages', around DOCUMENT_TOKENS."""
    rng = np.random.default_rng(0)
    lengths = rng.lognormal(np.log(DOCUMENT_TOKENS) - 0.5, 1, max(1, tokens // DOCUMENT_TOKENS))
    text = out.with_suffix(".jsonl")
    with text.open("wb") as file:
        for length in (lengths.astype(int) + 1).tolist():
            letters = rng.integers(ord("a"), ord("z"), length, np.uint8)
            file.write(b'{"text":"%s"}\n' % letters.tobytes())
    tokenmill.prepare([text], out, tokenizer="bytes", shard_size=8 * text.stat().st_size + 2**20)
    text.unlink()
    read_into_page_cache(out.glob("train/*"))
    return out


def write_sparse_sources(root: Path, like: Path) -> Path:
    """Prepared folders of 10 trillion tokens in all. The shards are links to one sparse shard."""
    root.mkdir()
    count, tokens = SHARD_DOCUMENTS, SHARD_DOCUMENTS * DOCUMENT_TOKENS
    index, data = root.with_suffix(".idx"), root.with_suffix(".bin")
    with index.open("wb") as file:
        file.write(b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, count, count + 1))
        np.full(count, DOCUMENT_TOKENS, np.int32).tofile(file)
        (np.arange(count, dtype=np.int64) * 2 * DOCUMENT_TOKENS).tofile(file)
        np.arange(count + 1, dtype=np.int64).tofile(file)
    with data.open("wb") as file:
        file.truncate(2 * tokens)
    sizes = {".bin": 2 * tokens, ".idx": index.stat().st_size, ".origins": 24 * count}

    manifest = json.loads((like / "manifest.json").read_text())
    manifest |= {"documents": SHARDS_EACH * count, "tokens": SHARDS_EACH * tokens}
    names = [f"{shard:06}-000000" for shard in range(SHARDS_EACH)]
    for source in range(SOURCES):
        folder = root / f"{source:03}"
        (folder / "train").mkdir(parents=True)
        for name in names:
            os.link(data, folder / "train" / f"{name}.bin")
            os.link(index, folder / "train" / f"{name}.idx")
        shards = [
            {
                **manifest["shards"][0],
                "name": f"train/{name}",
                "documents": count,
                "tokens": tokens,
                "files": [
                    {"name": name + extension, "bytes": size, "xxh3": f"{source:016x}"}
                    for extension, size in sizes.items()
                ],
            }
            for name in names
        ]
        (folder / "manifest.json").write_text(json.dumps(manifest | {"shards": shards}, indent=2))
    return root
