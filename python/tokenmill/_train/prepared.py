"""A prepared folder, as training and evaluation see it."""

from __future__ import annotations

import hashlib
import json
import os
from typing import Any

from tokenmill import Dataset, Error, Tokenizer, _native


class Prepared:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.name = os.fspath(folder)
        if os.path.isfile(folder):
            raise Error(
                f"{self.name}: this is a file; pass a folder that `tokenmill prepare` wrote"
            )
        _native.check_manifest(folder)
        with open(os.path.join(folder, "manifest.json"), "rb") as file:
            manifest = json.load(file)
        if manifest["tokenizer"] is None:
            raise Error(f"{self.name}: it holds text, not tokens; prepare it with a --tokenizer")
        if manifest["recipe"].get("task") in ("sft", "dpo"):
            raise Error(
                f"{self.name}: it holds conversations, and this takes text; pass a folder that "
                "was prepared with --task pretrain"
            )
        kept = ("name", "fingerprint", "vocab_size", "bos", "eos")
        self.tokenizer: dict[str, Any] = {key: manifest["tokenizer"][key] for key in kept}
        self._shards: list[dict[str, Any]] = manifest["shards"]
        self.has_domains = any("domain" in shard for shard in self._shards)

    def token_id(self, role: str) -> int | None:
        """Of "bos" or "eos"."""
        return self.tokenizer[role] and int(self.tokenizer[role]["id"])

    def load_tokenizer(self) -> Tokenizer:
        return Tokenizer.load(os.path.abspath(os.path.join(self.name, "tokenizer.json")))

    def domains(self, split: str) -> list[str]:
        """Those that have a document in it; "" stands for the documents that have none."""
        return sorted({s.get("domain") or "" for s in self._shards if s["split"] == split})

    def dataset(self, split: str, domain: str | None = None) -> Dataset:
        return Dataset(self.name, split, domain if self.has_domains else None)

    def fingerprint(self, split: str) -> str:
        """Of that split's tokens, wherever the folder lies."""
        shards = (shard for shard in self._shards if shard["split"] == split)
        files = (file for shard in shards for file in shard["files"])
        checksums = [file["xxh3"] for file in files if file["name"].endswith(".bin")]
        return hashlib.sha256(json.dumps(checksums).encode()).hexdigest()[:16]
