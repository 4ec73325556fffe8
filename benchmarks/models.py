"""The tokenizers that are timed, and where their files come from."""

from pathlib import Path

from benchmarks.measure import ROOT

SHARED = ROOT.parent / "shared/data/tokenizers"
GRID = ["gpt2", "llama3_1", "qwen3", "gptoss", "gemma3"]
WORDPIECE_AND_UNIGRAM = [
    "bert-base-uncased",
    "bert-base-multilingual-cased",
    "t5-small",
    "xlm-roberta-base",
]


def _files_in(folder: Path) -> tuple[bytes, bytes] | None:
    import pyarrow as pa

    for path in (folder / "tokenizer.json", folder / "tokenizer.json.zst"):
        if path.exists():
            config = folder / "tokenizer_config.json"
            with pa.input_stream(path) as stream:
                return stream.read(), config.read_bytes() if config.exists() else b""
    return None


def unpack(name: str, source: Path, home: Path) -> Path | None:
    """Copies source/NAME, or else the hub's model, to home/NAME, where a peer may add its cache."""
    files = _files_in(source / name)
    if files is None and name in ("gpt2", *WORDPIECE_AND_UNIGRAM):
        from tokenmill._hub import download_tokenizer

        downloaded = download_tokenizer(name)
        files = downloaded.json, downloaded.config
    if files is None:
        return None
    folder = home / name
    if _files_in(folder) != files:
        folder.mkdir(parents=True, exist_ok=True)
        for stale in folder.iterdir():
            stale.unlink()
        for file_name, data in zip(("tokenizer.json", "tokenizer_config.json"), files, strict=True):
            if data:
                (folder / file_name).write_bytes(data)
    return folder
